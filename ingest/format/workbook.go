package format

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// workbook is an .xlsx file's index, styles and strings. Its sheets are read as
// streams here, on archive/zip and encoding/xml: excelize's row stream gives no
// cell's type or style, so a date cannot be told from a number, and it ends quietly at damaged XML.
type workbook struct {
	member   *unwrap.Member
	archive  *zip.Reader
	options  Options
	sheets   []sheetEntry
	from1904 bool
	styles   []numberStyle
	// Shared strings lie end to end in texts.
	texts    []byte
	textEnds []int
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func newWorkbook(m *unwrap.Member, o Options) (*workbook, error) {
	file, size, err := m.File()
	if err != nil {
		return nil, err
	}
	w := &workbook{member: m, options: o}
	if w.archive, err = zip.NewReader(file, size); err != nil {
		return nil, err
	}
	return w, w.readIndex()
}

// Sheets lists the visible sheets of a workbook. It is nil for any other file.
func Sheets(m *unwrap.Member, limits catalog.Limits) (names []string, err error) {
	if magic, _ := m.Peek(4); string(magic) != "PK\x03\x04" {
		return nil, nil
	}
	defer asFileFault(&err)
	w, err := newWorkbook(m, Options{Limits: limits})
	if err != nil {
		return nil, err
	}
	for _, sheet := range w.sheets {
		if !sheet.isHidden() {
			names = append(names, sheet.Name)
		}
	}
	return names, nil
}

func (s sheetEntry) isHidden() bool { return strings.Contains(model.Fold(s.State), "hidden") }

// openWorkbook reads one sheet after another, each once for all the layouts that have chosen it.
func (f *File) openWorkbook(m *unwrap.Member, layouts []Options) (err error) {
	defer asFileFault(&err)
	w, err := newWorkbook(m, layouts[0])
	if err != nil {
		return err
	}
	chosen := make([][]sheetEntry, len(layouts))
	for number, o := range layouts {
		if chosen[number], err = w.chooseSheets(o); err != nil {
			return err
		}
	}
	for first, sheets := range chosen {
		if f.branches[first] != nil {
			continue
		}
		g, own := &grid{header: Header{Typed: true}}, &group{}
		var readers []Options
		for number, o := range layouts {
			if slices.Equal(chosen[number], sheets) {
				f.add(own, number, o, &g.header)
				readers = append(readers, o)
			}
		}
		o := joined(readers)
		if err := w.startGrid(g, sheets[0], o); err != nil {
			return err
		}
		g.header.Unread = w.sheetsLike(o, slices.Concat(chosen...))
		f.follow(own, w.continued(g, sheets[1:], o))
	}
	return nil
}

func (w *workbook) startGrid(g *grid, sheet sheetEntry, o Options) error {
	g.header.Sheet = sheet.Name
	headerLine, _, err := w.findHeader(sheet, o)
	if err != nil {
		return err
	}
	rows, err := w.rows(sheet)
	if err == nil && !o.AsReleased {
		rows.merges, err = w.mergesBelow(sheet, headerLine)
	}
	if err != nil {
		return err
	}
	next := rows.next
	// With a header or trailer record or a footer, the row in hand is ahead of the record.
	if len(o.Format.Controls()) == 0 && o.Format.FooterRows == 0 {
		next = func() ([]Cell, int64, error) {
			cells, line, err := rows.next()
			g.header.Filled, g.header.Subtotal = rows.filled, rows.subtotal
			return cells, line, err
		}
	}
	return g.start(next, o, headerLine)
}

// xmlStream bounds how much of a part is held at once: whoever reads it calls renew after each item.
type xmlStream struct {
	*xml.Decoder
	budget io.LimitedReader
	most   int64
}

func (s *xmlStream) renew() { s.budget.N = s.most }

func (w *workbook) content(part string) (io.Reader, error) {
	i := slices.IndexFunc(w.archive.File, func(f *zip.File) bool { return strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), part) })
	if i < 0 {
		return nil, problem(0, "this is not an Excel workbook, or it lacks a part; save it as .xlsx")
	}
	content, err := w.archive.File[i].Open()
	return w.member.Bounded(content), err
}

func (w *workbook) open(part string) (*xmlStream, error) {
	content, err := w.content(part)
	if err != nil {
		return nil, err
	}
	return newXMLStream(content, w.options.Limits), nil
}

func newXMLStream(content io.Reader, limits catalog.Limits) *xmlStream {
	s := &xmlStream{most: int64(limits.LineBytes) + 64<<10}
	s.budget = io.LimitedReader{R: content, N: s.most}
	s.Decoder = xml.NewDecoder(&s.budget)
	return s
}

// explain keeps the decoder's message, which may quote a cell, out of the error.
func (s *xmlStream) explain(err error, o Options) error {
	if err != nil && s.budget.N == 0 {
		return lineTooLong(0, o.Limits)
	} else if errors.As(err, new(*xml.SyntaxError)) || errors.As(err, new(*strconv.NumError)) {
		return errors.New("its XML is not well formed")
	}
	return err
}

func (w *workbook) decode(part string, into any) error {
	s, err := w.open(part)
	if err != nil {
		return err
	}
	err = s.Decode(into)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return s.explain(err, w.options)
}

// relations gives the parts that a part points to, by ID and by the last word of their type.
func (w *workbook) relations(part string) (map[string]string, error) {
	var list struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		}
	}
	folder, name := path.Split(part)
	err := w.decode(folder+"_rels/"+name+".rels", &list)
	targets := map[string]string{}
	for _, r := range list.Relationship {
		target, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		targets[path.Base(r.Type)] = target
		if path.Base(r.Type) == "worksheet" {
			targets[r.ID] = target
		}
	}
	return targets, err
}

func (w *workbook) readIndex() error {
	var index struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	top, err := w.relations("")
	if err == nil {
		err = w.decode(top["officeDocument"], &index)
	}
	if err != nil {
		return err
	}
	parts, err := w.relations(top["officeDocument"])
	for _, sheet := range index.Sheets {
		sheet.part = parts[sheet.ID]
		if sheet.part != "" {
			w.sheets = append(w.sheets, sheet)
		}
	}
	has := func(part string) bool {
		return slices.ContainsFunc(w.archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, part) })
	}
	w.from1904 = index.Properties.From1904
	if err == nil && has(parts["styles"]) {
		err = w.readStyles(parts["styles"])
	}
	if err == nil && has(parts["sharedStrings"]) {
		err = w.readTexts(parts["sharedStrings"])
	}
	return err
}

// each calls read at the start of every element of that name.
func (s *xmlStream) each(name string, read func(*xml.StartElement) (more bool, err error)) error {
	for {
		s.renew()
		token, err := s.Token()
		if err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			if more, err := read(&start); !more || err != nil {
				return err
			}
		}
	}
}

func (w *workbook) readTexts(part string) error {
	s, err := w.open(part)
	if err != nil {
		return err
	}
	err = s.each("si", func(start *xml.StartElement) (bool, error) {
		var item richText
		err := s.DecodeElement(&item, start)
		w.texts = append(w.texts, item.String()...)
		w.textEnds = append(w.textEnds, len(w.texts))
		if len(w.texts)+8*len(w.textEnds) > 8*w.options.Limits.LineBytes {
			err = problem(0, "the workbook's texts take more than 8 times --max-line-size; save it as CSV, or split it")
		}
		return true, err
	})
	if errors.Is(err, io.EOF) && s.budget.N > 0 {
		return nil
	}
	return s.explain(err, w.options)
}
