package oauth

import "time"

// Age makes the link that is out older.
func (l *Login) Age(by time.Duration) error {
	return l.logins.exec(`UPDATE mcp_logins SET expires = expires - ?`, by.Microseconds())
}
