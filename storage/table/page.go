package table

import (
	"fmt"

	"github.com/parquet-go/parquet-go"

	"dossier/model/tuple"
)

// columnPage is the decoded page of one column, with random access to its rows.
type columnPage struct {
	pages  parquet.Pages
	page   parquet.Page
	number int // of the page in hand, or -1

	kind parquet.Kind
	// positions maps a row to its value, or to -1 for null. It is empty in a page without nulls.
	positions []int32
	bytes     []byte
	offsets   []uint32
	int32s    []int32
	int64s    []int64
	doubles   []float64
}

// load decodes a page, which the offset index says has the rows from first to end.
func (c *columnPage) load(number int, first, end int64) (err error) {
	if c.number == number {
		return nil
	}
	parquet.Release(c.page)
	c.page, c.number = nil, -1
	if err = c.pages.SeekToRow(first); err != nil {
		return err
	}
	if c.page, err = c.pages.ReadPage(); err != nil {
		return err
	}
	if c.page.NumRows() != end-first {
		return fmt.Errorf("page %d has %d rows, and the index says %d", number, c.page.NumRows(), end-first)
	}
	c.number, c.positions = number, c.positions[:0]
	if c.page.NumNulls() > 0 {
		var next int32
		for _, level := range c.page.DefinitionLevels() {
			if level == 0 {
				c.positions = append(c.positions, -1)
			} else {
				c.positions, next = append(c.positions, next), next+1
			}
		}
	}
	switch data := c.page.Data(); c.kind {
	case parquet.Int32:
		c.int32s = data.Int32()
	case parquet.Int64:
		c.int64s = data.Int64()
	case parquet.Double:
		c.doubles = data.Double()
	default:
		c.bytes, c.offsets = data.Data()
	}
	return nil
}

func (c *columnPage) raw(i int) []byte { return c.bytes[c.offsets[i]:c.offsets[i+1]] }

// appendField appends the row's value as a tuple field.
func (c *columnPage) appendField(dst []byte, row int) []byte {
	i := row
	if len(c.positions) > 0 {
		if i = int(c.positions[row]); i < 0 {
			return tuple.AppendNull(dst)
		}
	}
	switch c.kind {
	case parquet.Int64:
		return tuple.AppendInt(dst, c.int64s[i])
	case parquet.ByteArray:
		return tuple.AppendText(dst, c.raw(i))
	case parquet.Int32:
		return tuple.AppendInt(dst, int64(c.int32s[i]))
	case parquet.Boolean:
		return tuple.AppendInt(dst, int64(c.bytes[i/8]>>(i%8)&1))
	case parquet.Double:
		return tuple.AppendDouble(dst, c.doubles[i])
	default:
		return tuple.AppendWide(dst, tuple.Wide(c.bytes[16*i:]))
	}
}

func (c *columnPage) close() {
	parquet.Release(c.page)
	_ = c.pages.Close() // it only returns buffers
}
