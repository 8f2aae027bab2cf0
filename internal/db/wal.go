package db

import (
	"errors"
	"io"
	"os"
	"time"
)

const (
	// walSize is about what SQLite lets its log grow to, before it starts again from the top.
	walSize = 4 << 20
	// walStep is little enough to hold no commit up for long.
	walStep = 512 << 10
	// walPause comes before each step. The first keeps the work out of the start, and out of a short command.
	walPause = 50 * time.Millisecond
)

// growWAL fills the log with zeros, which are no frames, as PostgreSQL does. A commit that makes the file longer takes
// twice as long as one that writes over it, and a quiet agent would otherwise never make any other kind.
func (d *DB) growWAL(path string) {
	time.AfterFunc(walPause, func() {
		var size int64
		err := d.Write(func(*Tx) (err error) { // so that SQLite is not writing
			size, err = appendZeros(path + "-wal")
			return err
		})
		if err == nil && size < walSize { // a failure costs only that time
			d.growWAL(path)
		}
	})
}

// appendZeros may open the file, since SQLite has no lock on it that the closing would drop.
func appendZeros(path string) (int64, error) {
	wal, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	size, err := wal.Seek(0, io.SeekEnd)
	for zeros, end := make([]byte, 4<<10), min(size+walStep, walSize); size < end && err == nil; size += int64(len(zeros)) {
		_, err = wal.Write(zeros) // a page at a time, or Linux would cache it, and write it back, in larger pieces
	}
	return size, errors.Join(err, wal.Sync(), wal.Close())
}
