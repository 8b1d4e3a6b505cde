package propose

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"dossier/catalog"
	"dossier/ingest/copybook"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// A copybook does not say how a file is encoded, how its records are marked off, or which compiler wrote it.
// So the file's start is read in every way, and the one that leaves the fewest fields unreadable is taken.

// framing is one such way, and what reading the file's start has shown.
type framing struct {
	format model.Format
	types  []*recordType
	// good and bad count the fields with a value, each record being read as the type that suits it best.
	good, bad int
	// merit has, for each code of the selector, how well its records read as each type.
	merit map[string][]int
	// isWhole says that the start is all of the file.
	isWhole bool
}

// A file is not the copybook's if more than one in so many of its fields cannot be read.
const fieldsPerBadOne = 10

func framings(text string) (all []*framing) {
	for _, compiler := range []copybook.Compiler{copybook.IBM, copybook.GnuCOBOL} {
		types, _ := readRecordTypes(text, compiler) // readCopybook has reported a fault
		longest, varies := 0, false
		for _, r := range types {
			longest = max(longest, r.size)
			varies = varies || r.size != types[0].size ||
				slices.ContainsFunc(r.fields, func(f placedField) bool { return f.list != nil && f.list.DependsOn != "" })
		}
		formats := []model.Format{
			{RecordLength: longest}, {RecordPrefix: model.RDW}, {RecordPrefix: model.BlockedRDW}, {RecordPrefix: model.DataLength},
			{Widths: model.InBytes}, {RecordLength: longest + len("\n")}, {RecordLength: longest + len("\r\n")},
		}
		if varies {
			formats[0], formats[1] = formats[1], formats[0]
		}
		for _, encoding := range []string{"ebcdic", ""} {
			for _, f := range formats {
				f.Encoding = encoding
				if f.IsEBCDIC() {
					f.Widths = ""
				}
				all = append(all, &framing{format: f, types: types, merit: map[string][]int{}})
			}
		}
	}
	return all
}

// chooseFraming gives nil if none fits. Without a file, it gives a mainframe's usual one.
func chooseFraming(text string, start []byte) (best *framing) {
	all := framings(text)
	if len(start) == 0 {
		return all[0]
	}
	for _, f := range all {
		if f.read(start) && f.bad*fieldsPerBadOne < f.good && (best == nil || f.bad*best.good < best.bad*f.good) {
			best = f
		}
	}
	return best
}

func (f *framing) layouts() (layouts []format.Options, possible bool) {
	for _, r := range f.types {
		o := format.Options{Format: f.format, Expected: map[string]bool{}, Limits: catalog.DefaultLimits()}
		o.Format.TotalRows = model.KeepRows
		for _, field := range r.fields {
			place := field.place(f.format.IsEBCDIC())
			if (place.Packed || place.Binary) && !f.format.HasBinaryRecords() {
				return nil, false
			} else if field.Digits > 0 {
				place.Decimals = new(field.Scale)
			}
			o.Format.Fields = append(o.Format.Fields, place)
		}
		layouts = append(layouts, o)
	}
	return layouts, true
}

// read reports whether the file can be cut into records so.
func (f *framing) read(start []byte) bool {
	layouts, possible := f.layouts()
	if !possible {
		return false
	}
	m := &unwrap.Member{Reader: bufio.NewReader(bytes.NewReader(start))}
	file, err := format.OpenShared(m, layouts)
	records, longest := 0, slices.MaxFunc(f.types, func(a, b *recordType) int { return a.size - b.size }).size
	for err == nil {
		err = f.readRecord(file)
		records += count(err == nil)
	}
	const mostOverhead = 8
	f.isWhole = len(start) < unwrap.PeekBytes
	return (errors.Is(err, io.EOF) || !f.isWhole) && records >= max(1, len(start)/(longest+mostOverhead)-1)
}

// readRecord reads one as each type.
func (f *framing) readRecord(file *format.File) error {
	var best [3]int
	for i, r := range f.types {
		_, cells, _, err := file.Next()
		if err != nil {
			return err
		}
		good, bad, merit := r.judge(cells)
		if i == 0 || merit > best[2] {
			best = [3]int{good, bad, merit}
		}
		if r.selector != nil {
			code := string(cells[slices.IndexFunc(r.fields, func(field placedField) bool { return field.field == r.selector.field })].Text)
			if r.selector.Digits > 0 && r.selector.place(false).Decimals == nil && r.selector.Usage == copybook.Display {
				code = strings.Repeat("0", max(0, r.selector.Size-len(code))) + code
			}
			if f.merit[code] == nil {
				f.merit[code] = make([]int, len(f.types))
			}
			f.merit[code][i] += merit
		}
	}
	f.good, f.bad = f.good+best[0], f.bad+best[1]
	return nil
}

// judge gives more merit for a number than for text, since any letters pass for that. It gives less for text where a FILLER should be.
func (r *recordType) judge(cells []format.Cell) (good, bad, merit int) {
	for i, cell := range cells {
		isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
		// In the wrong encoding, nearly all of a text is something other than ASCII.
		isForeign := len(bytes.Trim(cell.Text, "@")) == 0 || !bytes.ContainsFunc(cell.Text, func(r rune) bool { return r < unicode.MaxASCII && r != '@' })
		switch field := r.fields[i]; {
		case len(cell.Text) == 0:
		case field.Name == "" && field.Value == "":
			merit--
		case cell.Unreadable || bytes.ContainsFunc(cell.Text, isUnprintable) || isForeign || len(bytes.Trim(cell.Text, "-0.")) > field.Size*3:
			bad, merit = bad+1, merit-4
		case field.Usage >= copybook.Binary && len(bytes.TrimLeft(bytes.ReplaceAll(cell.Text, []byte("."), nil), "-0")) > field.Digits:
			merit--
		default:
			good, merit = good+1, merit+1+count(field.Digits > 0)
		}
	}
	return good, bad, merit
}

// assignCodes gives each code that the copybook does not explain to the type that reads its records best.
func (f *framing) assignCodes() {
	open := slices.DeleteFunc(slices.Clone(f.types), func(r *recordType) bool { return r.codes != nil })
	for _, code := range slices.Sorted(maps.Keys(f.merit)) {
		if len(open) == 0 || slices.ContainsFunc(f.types, func(r *recordType) bool { return model.ContainsName(r.codes, code) }) {
			continue
		}
		merit := func(r *recordType) int {
			return 2*f.merit[code][slices.Index(f.types, r)] + count(strings.HasPrefix(r.name, strings.ToLower(code)))
		}
		r := slices.MaxFunc(open, func(a, b *recordType) int { return cmp.Compare(merit(a), merit(b)) })
		r.codes = append(r.codes, code)
		r.notes = withWord(r.notes, "the copybook does not say which records are of this type, so `when` has those that read best as it")
	}
}
