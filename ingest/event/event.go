// Package event owns what streams and webhooks send: the file in which events are stored, and how each becomes a table's rows.
//
// [Append], [Pack] and [Read] are the file's format. An [Opener] takes off Kafka Connect's wrapping, and a [Decoder] makes the rows.
//
// Invariants:
//
//  1. An event's key and value are stored as they came, so a corrected model can decode them again.
//  2. What a number means comes from the event's schema or from the model, and is never guessed from its size.
//  3. What is dropped is in no [Row]'s record.
package event

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Event is one message, as it came.
type Event struct {
	// Position says where it is in its source, without tabs or line ends.
	Position string
	At       time.Time
	// A nil Value is a tombstone.
	Key, Value []byte
	// Earlier is set for a row whose key has changed, if the event lacks some of its values. It is the record under the old key.
	Earlier []byte
}

const magic = "dossier events 1\n"

var encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18))

// Append adds an event to those that Pack will take; see docs/formats.md.
func Append(frames []byte, e *Event) []byte {
	if len(frames) == 0 {
		frames = append(frames, magic...)
	}
	parts := [...][]byte{e.Key, e.Value, e.Earlier}
	frames = strconv.AppendInt(append(append(frames, e.Position...), '\t'), e.At.UnixMicro(), 10)
	for _, part := range parts {
		frames = append(frames, '\t')
		if part != nil {
			frames = strconv.AppendInt(frames, int64(len(part)), 10)
		}
	}
	frames = append(frames, '\n')
	for _, part := range parts {
		frames = append(frames, part...)
	}
	return append(frames, '\n')
}

// Pack gives the content of a file of events, which may be none.
func Pack(frames []byte) []byte {
	if len(frames) == 0 {
		frames = []byte(magic)
	}
	return encoder.EncodeAll(frames, nil)
}

var errDamaged = errors.New("this is not a file of events in format 1")

// Read calls visit with each event of a file. An event lasts until the next.
func Read(file io.Reader, visit func(*Event) error) error {
	plain, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer plain.Close()
	in := bufio.NewReaderSize(plain, 64<<10)
	if first, _ := in.ReadString('\n'); first != magic {
		return errDamaged
	}
	var e Event
	for body := []byte{}; ; {
		head, err := in.ReadBytes('\n')
		if len(head) == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		fields := bytes.Split(bytes.TrimSuffix(head, []byte("\n")), []byte("\t"))
		if err != nil || len(fields) != 5 {
			return errors.Join(errDamaged, err)
		}
		var ends [4]int
		for i, size := range fields[2:] {
			n, _ := strconv.Atoi(string(size))
			ends[i+1] = ends[i] + n
		}
		body = slices.Grow(body[:0], ends[3]+1)[:ends[3]+1]
		if _, err := io.ReadFull(in, body); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		for i, part := range [...]*[]byte{&e.Key, &e.Value, &e.Earlier} {
			*part = nil
			if len(fields[2+i]) > 0 {
				*part = body[ends[i]:ends[i+1]]
			}
		}
		micros, _ := strconv.ParseInt(string(fields[1]), 10, 64)
		e.Position, e.At = string(fields[0]), time.UnixMicro(micros)
		if err := visit(&e); err != nil {
			return err
		}
	}
}
