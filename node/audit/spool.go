package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"dossier/model"
	"dossier/model/tuple"
)

const (
	// A record is its length, its CRC-32 and a tuple. Zeros follow the last.
	headerBytes = 8
	// A spool keeps this much room, so that reads go on for a while on a full disk.
	reservedBytes = 4 << 20
)

// spool is a file on the node's disk, with entries that are not yet in the lake.
type spool struct {
	file *os.File
	// end is where the next record goes. No byte after written has ever been other than zero.
	end, written int64
	record       []byte
}

// openSpool gives each whole record to found. A record that a power cut has torn, or that is damaged, is passed over.
func openSpool(path string, found func(Entry, tally)) (s *spool, damaged bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, false, err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, false, errors.Join(err, file.Close())
	}
	_ = unix.Fallocate(int(file.Fd()), 0, 0, reservedBytes) // without the room, a full disk only stops PII sooner
	s = &spool{file: file, written: int64(len(bytes.TrimRight(content, "\x00")))}
	for s.end < s.written {
		if body := bodyAt(content[s.end:]); body != nil {
			found(decode(body))
			s.end += headerBytes + int64(len(body))
		} else {
			s.end, damaged = s.end+1, true
		}
	}
	return s, damaged, nil
}

// bodyAt gives nil unless a whole record starts there.
func bodyAt(content []byte) []byte {
	if len(content) < headerBytes {
		return nil
	}
	length, checksum, rest := int(binary.LittleEndian.Uint32(content)), binary.LittleEndian.Uint32(content[4:]), content[headerBytes:]
	if length == 0 || length > len(rest) || crc32.ChecksumIEEE(rest[:length]) != checksum {
		return nil
	}
	return rest[:length]
}

func (s *spool) add(e Entry, t tally) error {
	s.record = appendEntry(append(s.record[:0], make([]byte, headerBytes)...), e, t)
	body := s.record[headerBytes:]
	binary.LittleEndian.PutUint32(s.record, uint32(len(body)))
	binary.LittleEndian.PutUint32(s.record[4:], crc32.ChecksumIEEE(body))
	n, err := s.file.WriteAt(s.record, s.end)
	s.written = max(s.written, s.end+int64(n))
	if err == nil {
		s.end += int64(n)
	}
	return err
}

// clear overwrites the records, since they have keys and queries. Cutting the file short would give up its room.
func (s *spool) clear() error {
	if s.written == 0 {
		return nil
	}
	if _, err := s.file.WriteAt(make([]byte, s.written), 0); err != nil {
		return err
	}
	s.end, s.written = 0, 0
	return s.file.Sync()
}

// appendEntry writes the columns of the audit table.
func appendEntry(row []byte, e Entry, t tally) []byte {
	row = tuple.AppendInt(row, t.first.UnixMicro())
	for _, text := range []string{e.Who, e.Token, string(e.Role), e.Address.String(), e.Action, e.Object, e.Detail} {
		row = tuple.AppendText(row, []byte(text))
	}
	return tuple.AppendInt(row, t.times)
}

func decode(row []byte) (Entry, tally) {
	fields := tuple.Fields(nil).Split(row)
	text := func(i int) string { return string(fields[i].Text()) }
	address, _ := netip.ParseAddr(text(4)) // a caller without one has none here either
	e := Entry{Who: text(1), Token: text(2), Role: model.Role(text(3)), Address: address, Action: text(5), Object: text(6), Detail: text(7)}
	return e, tally{time.UnixMicro(fields[0].Int()), fields[8].Int()}
}
