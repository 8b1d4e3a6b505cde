package raftlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// checkedStore adds the checksums that bbolt lacks. They go where the first release does not look, so that it can still read the log:
// in an entry's extensions, and after a number's eight bytes. A value without a checksum is accepted. That is safe against
// one flipped bit, which cannot both remove a checksum and change what it covers.
type checkedStore struct {
	*boltFile
	// damaged is called when an entry fails its checksum.
	damaged func()
}

var errChecksum = errors.New("it fails its checksum")

func checksumOf(entry *raft.Log) []byte {
	head := append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, entry.Index), entry.Term), byte(entry.Type))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, entry.Data))
}

func (s *checkedStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *checkedStore) StoreLogs(entries []*raft.Log) error {
	summed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		summed[i] = new(*entry)
		summed[i].Extensions = checksumOf(entry)
	}
	return s.boltFile.StoreLogs(summed)
}

func (s *checkedStore) GetLog(index uint64, entry *raft.Log) error {
	_, err := s.read(index, entry)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		s.damaged()
	}
	return err
}

func (s *checkedStore) read(index uint64, entry *raft.Log) (summed bool, err error) {
	*entry = raft.Log{}
	if err := s.boltFile.GetLog(index, entry); err != nil {
		return false, err
	}
	sum := entry.Extensions
	entry.Extensions = nil
	if entry.Index != index || (len(sum) > 0 && !bytes.Equal(sum, checksumOf(entry))) {
		return false, errChecksum
	}
	return len(sum) > 0, nil
}

func (s *checkedStore) SetUint64(key []byte, value uint64) error {
	stored := binary.BigEndian.AppendUint64(nil, value)
	return s.Set(key, binary.BigEndian.AppendUint32(stored, crc32.ChecksumIEEE(stored)))
}

func (s *checkedStore) GetUint64(key []byte) (uint64, error) {
	stored, err := s.Get(key)
	if err != nil {
		return 0, err
	}
	if len(stored) != 8 && (len(stored) != 12 || binary.BigEndian.Uint32(stored[8:]) != crc32.ChecksumIEEE(stored[:8])) {
		return 0, fmt.Errorf("%s: %w", key, errChecksum)
	}
	return binary.BigEndian.Uint64(stored), nil
}
