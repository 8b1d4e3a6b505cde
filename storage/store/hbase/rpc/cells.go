package rpc

import (
	"encoding/binary"

	"github.com/tsuna/gohbase/pb"
)

// Cell is one version of one column. Its bytes are a part of the reply that it came in.
type Cell struct {
	Row, Qualifier, Value []byte
	Timestamp             uint64
}

// cellBlock has the cells of a reply that are still to be read, in the form of HBase's KeyValueCodec.
type cellBlock []byte

// cut splits off so many bytes. Where there are too few, it gives nil for both parts.
func cut(data []byte, size int) (head, rest []byte) {
	if size < 0 || size > len(data) {
		return nil, nil
	}
	return data[:size:size], data[size:]
}

// next reads a cell, which is its size, its key's, its value's, the key and the value.
// The key is the row and the family, each with its size, then the qualifier, eight bytes of timestamp, and a byte of type.
func (b *cellBlock) next() (cell Cell, ok bool) {
	sizes, rest := cut(*b, 12)
	if sizes == nil {
		return cell, false
	}
	body, rest := cut(rest, int(binary.BigEndian.Uint32(sizes))-8)
	key, body := cut(body, int(binary.BigEndian.Uint32(sizes[4:])))
	cell.Value, _ = cut(body, int(binary.BigEndian.Uint32(sizes[8:])))
	names, end := cut(key, len(key)-9)
	if cell.Value == nil || len(names) < 2 {
		return cell, false
	}
	cell.Row, names = cut(names[2:], int(binary.BigEndian.Uint16(names)))
	if len(names) == 0 {
		return cell, false
	}
	_, cell.Qualifier = cut(names[1:], int(names[0]))
	cell.Timestamp, *b = binary.BigEndian.Uint64(end), rest
	return cell, cell.Qualifier != nil
}

func (b *cellBlock) take(count int) ([]Cell, error) {
	cells := make([]Cell, 0, max(0, min(count, 16)))
	for range count {
		cell, ok := b.next()
		if !ok {
			return nil, errMalformed
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// row gives a result's cells. A server may put them in the message too, as old ones do for a Get.
func (b *cellBlock) row(result *pb.Result) ([]Cell, error) {
	if result == nil {
		return nil, errMalformed
	}
	cells, err := b.take(int(result.GetAssociatedCellCount()))
	for _, cell := range result.Cell {
		cells = append(cells, Cell{Row: cell.Row, Qualifier: cell.Qualifier, Value: cell.Value, Timestamp: cell.GetTimestamp()})
	}
	return cells, err
}
