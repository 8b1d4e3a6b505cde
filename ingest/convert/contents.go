package convert

import (
	"io"
	"math"
	"path"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/storage/ledger"
)

// noteRow keeps up what the task's good rows show of their files.
func (p *part) noteRow(rows *rowBuilder, cells []format.Cell) {

	if len(*p.empty) > 0 {
		*p.empty = slices.DeleteFunc(*p.empty, func(c *model.Column) bool { return !rows.fields[c.Slot].IsNull() })
	}
	if p.input.ReadUnder != 0 || p.input.Captured != "" {
		return
	}
	if rows.binding.header.Grows {
		p.successors.add(rows, cells)
	}
	if contents := &p.result.Contents; p.table.Mode == model.Append {
		p.hashed = p.hashed[:0]
		for _, cell := range rows.binding.header.Values(cells) {
			p.hashed = append(append(p.hashed, cell.Text...), 0)
		}
		contents.Sample.Values.Add(uint32(xxhash.Sum64(rows.declared)))
		contents.Sample.Cells.Add(uint32(xxhash.Sum64(p.hashed) + p.constants))
	} else if p.table.Quarantine.Rows > 0 {
		p.hashed = rows.fields.Pick(p.hashed[:0], p.table.KeySlots)
		contents.Keys += xxhash.Sum64(p.hashed)
	}
}

// noteBadRow counts its key among the file's. A key that cannot be read makes the sum one that no other file has.
func (p *part) noteBadRow(rows *rowBuilder, cells []format.Cell) {
	if p.table.Mode == model.Append {
		return
	}
	var key []byte
	for _, slot := range p.table.KeySlots {
		cell, _ := rows.cellOf(p.table.Stored[slot], cells)
		var err error
		key, err = rows.appendValue(key, p.table.Stored[slot], cell)
		if err != nil || len(cell.Text) == 0 {
			key = append(key, p.input.Raw.Name...)
		}
	}
	p.result.Contents.Keys += xxhash.Sum64(key)
}

// noteLacked finds the columns that a JSON file never names. With a header, that would be an error.
func (p *part) noteLacked(b *binding) {
	if !b.header.Grows || len(b.undeclared) == 0 {
		return
	}
	for _, c := range p.table.Stored {
		_, constant := b.constants[c]
		if lacked := &p.result.Contents.Lacked; len(b.fields[c.Slot]) == 0 && !constant && !slices.Contains(*lacked, c.ID) {
			*lacked = append(*lacked, c.ID)
		}
	}
}

// The other formats cannot be cut short without an error.
var selfEnding = []string{".json", ".ndjson", ".jsonl", ".parquet", ".avro", ".xlsx"}

// noteEnd looks at the last byte of a plain text file.
func (p *part) noteEnd(raw io.ReaderAt) {
	feed, _ := p.Model.Mapping(p.input.Sender, p.table)
	if p.input.Unwrapped || feed.Format.RecordLength > 0 || feed.Format.Encoding != "" || slices.Contains(selfEnding, path.Ext(model.Unpacked(p.input.Name))) {
		return
	}
	var last [1]byte
	if _, err := raw.ReadAt(last[:], p.input.Raw.Bytes-1); err == nil {
		ended := last[0] == '\n' || last[0] == '\r'
		p.result.Contents.Ended, p.result.Contents.Unended = ended, !ended
	}
}

// findCopy looks in the archive for a later delivery with the same rows. The planner sees only those that are in the state.
func (p *part) findCopy(archive ledger.Reader) {
	for d := range archive.Before(math.MaxUint64) {
		if d.ID <= p.input.Delivery {
			return
		}
		if d.Status == catalog.Served && catalog.MayShareFiles(d.Sender, p.input.Sender) && slices.ContainsFunc(d.Parts, func(other catalog.Part) bool {
			return other.Table == p.table.ID && other.Contents.Sample.In(p.result.Contents.Sample)
		}) {
			p.result.Contents.CopiedBy = d.ID
		}
	}
}
