package oauth

import "net/http"

// Send makes a request of the server at address, with its access token if there is one. A request that is
// turned away for its token has had no effect, and so is repeated once with a new one.
func (l *Login) Send(wire http.RoundTripper, address string, request *http.Request) (*http.Response, error) {
	login, rejected := l.ID(address), ""
	for range 2 {
		token, err := l.token(request.Context(), address, rejected)
		if err != nil {
			return nil, err
		}
		attempt := request.Clone(request.Context())
		if token != "" {
			attempt.Header.Set("Authorization", "Bearer "+token)
		} else if rejected != "" {
			break
		}
		if rejected != "" && request.GetBody != nil {
			if attempt.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, err := wire.RoundTrip(attempt)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			if err == nil && token != "" {
				l.refused.Store(nil)
			}
			return response, err
		}
		_ = response.Body.Close()
		if rejected = token; token == "" {
			break
		}
	}
	l.refused.Store(&refusal{address, login})
	return nil, ErrNeeded
}
