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

// spread keeps the hashes of one record's rows apart.
const spread = 0x9E3779B9

// observeRow adds a good row to the result's Contents, from which the planner finds repeats and likely mistakes.
func (p *part) observeRow(rows *rowBuilder, cells []format.Cell) {
	if len(p.empty) > 0 {
		p.empty = slices.DeleteFunc(p.empty, func(c *model.Column) bool { return !rows.fields[c.Slot].IsNull() })
	}
	if p.input.ReadUnder != 0 || p.input.Captured != "" {
		return
	}
	for _, sum := range p.sums {
		sum.add(rows.fields)
	}
	if rows.binding.header.Grows && rows.keepsExtra {
		p.successors.add(rows, cells)
	}
	if contents := &p.result.Contents; p.table.Mode == model.Append {
		p.hashed = p.hashed[:0]
		for _, cell := range rows.binding.header.Values(cells) {
			p.hashed = append(append(p.hashed, cell.Text...), 0)
		}
		contents.Sample.Values.Add(uint32(xxhash.Sum64(rows.declared)))
		contents.Sample.Cells.Add(uint32(xxhash.Sum64(p.hashed) + p.constantsHash + uint64(rows.binding.number-1)*spread))
	} else if p.table.Quarantine.Rows > 0 {
		p.hashed = rows.fields.Pick(p.hashed[:0], p.table.KeySlots)
		contents.Keys += xxhash.Sum64(p.hashed)
	}
}

// observeBadRow adds a bad row's key to Contents.Keys. A key that cannot be read makes the sum one that no other file has.
func (p *part) observeBadRow(rows *rowBuilder, cells []format.Cell) {
	if p.table.Mode == model.Append {
		return
	}
	var key []byte
	for _, slot := range p.table.KeySlots {
		var cell *format.Cell
		var err error
		key, cell, err = rows.appendColumn(key, p.table.Stored[slot], cells)
		if err != nil || len(cell.Text) == 0 {
			key = append(key, p.input.Raw.Name...)
		}
	}
	p.result.Contents.Keys += xxhash.Sum64(key)
}

// reportLacked finds the columns that a JSON file never names. With a header, that would be an error.
func (p *part) reportLacked(b *binding) {
	if !b.header.Grows {
		return
	}
	for _, c := range p.table.Stored {
		if lacked := &p.result.Contents.Lacked; b.isLacked(c) && !slices.Contains(*lacked, c.ID) {
			*lacked = append(*lacked, c.ID)
		}
	}
}

// selfEnding are the formats in which a truncated row fails to parse, so that the last byte tells nothing more.
var selfEnding = []string{".json", ".ndjson", ".jsonl", ".xml", ".parquet", ".avro", ".xlsx"}

// reportLineEnd reports whether a plain text file ends in a line end. One that does not may have been truncated.
func (p *part) reportLineEnd(raw io.ReaderAt) {
	mapping := p.Model.MappingsFor(p.input.Sender, p.table, p.input.Name)[0]
	extension := path.Ext(model.Unpacked(p.input.Name))
	if p.input.Unwrapped || mapping.Format.HasBinaryRecords() || mapping.Each != "" || mapping.Format.Encoding != "" || slices.Contains(selfEnding, extension) {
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
