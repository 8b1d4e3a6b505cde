package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"dossier/model"
)

// binaryRecords reads records that have no line ends.
func binaryRecords(content io.Reader, f model.Format) recordSource {
	if f.RecordPrefix == "" {
		return blocksOf(content, f.RecordLength)
	}
	return prefixed(content, f.RecordPrefix)
}

func blocksOf(content io.Reader, length int) recordSource {
	record, number := []Cell{{Text: make([]byte, length)}}, int64(0)
	return func() ([]Cell, int64, error) {
		number++
		n, err := io.ReadFull(content, record[0].Text)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
			if len(bytes.Trim(record[0].Text[:n], "\r\n\x1A")) > 0 {
				err = problem(number, "the last record has %d of its %d bytes; "+
					"send the whole file, in binary mode, or correct the table's format.record_length", n, length)
			}
		}
		return record, number, err
	}
}

// A descriptor is a length of two bytes, highest first, and two that are zero unless the record spans blocks.
const descriptorBytes = 4

func prefixed(content io.Reader, kind string) recordSource {
	record, buffer := make([]Cell, 1), make([]byte, 1<<16)
	var number int64
	leftInBlock := 0
	wrong := func() error {
		return problem(number, "the record does not start with its length as `record_prefix: %s` has it; send the file in binary mode with "+
			"its record descriptor words, or choose rdw, bdw if blocks have them too, or length if they do not count themselves", kind)
	}
	readLength := func() (int, error) {
		_, err := io.ReadFull(content, buffer[:descriptorBytes])
		length := int(binary.BigEndian.Uint16(buffer))
		if kind != model.DataLength {
			length -= descriptorBytes
		}
		if errors.Is(err, io.ErrUnexpectedEOF) || (err == nil && (length < 0 || buffer[2]|buffer[3] != 0)) || (errors.Is(err, io.EOF) && leftInBlock > 0) {
			err = wrong()
		}
		return length, err
	}
	return func() (_ []Cell, _ int64, err error) {
		number++
		for kind == model.BlockedRDW && leftInBlock == 0 && err == nil {
			leftInBlock, err = readLength()
		}
		if err != nil {
			return nil, number, err
		}
		length, err := readLength()
		if err != nil {
			return nil, number, err
		}
		if kind == model.BlockedRDW {
			leftInBlock -= descriptorBytes + length
		}
		record[0].Text = buffer[:length]
		_, err = io.ReadFull(content, record[0].Text)
		if leftInBlock < 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = wrong()
		}
		return record, number, err
	}
}
