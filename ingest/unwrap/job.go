package unwrap

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
	"dossier/ingest/program"
	"dossier/model"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// Job unwraps a delivery once, and saves the plain files in the lake. So a repeat is known
// although PGP never gives the same bytes twice, and deriving a table again needs no key or command.
type Job struct {
	Model    *model.Model
	Limits   catalog.Limits
	Keys     openpgp.EntityList
	Commands program.Commands
}

// Run gives the delivery's new parts: one for each table of each wrapped file. A fault in a file is a result, not an error.
func (j Job) Run(w *table.Workspace, d *catalog.Delivery) (*catalog.Result, error) {
	result := &catalog.Result{}
	for _, part := range d.Parts {
		if !part.Wrapped {
			result.Parts = append(result.Parts, part)
			continue
		}
		u := &unwrapping{Job: j, work: w, sender: d.Sender, outer: part, byTables: map[string]*parcel{}}
		parts, err := u.run()
		if errors.As(err, &result.Problem) {
			return &catalog.Result{Problem: result.Problem}, nil
		} else if err != nil {
			return nil, err
		}
		result.Parts = append(result.Parts, parts...)
	}
	return result, nil
}

type unwrapping struct {
	Job
	work     *table.Workspace
	sender   string
	outer    catalog.Part
	parcels  []*parcel
	byTables map[string]*parcel
}

func (u *unwrapping) run() (parts []catalog.Part, err error) {
	raw, err := u.work.Open(u.work.Context(), u.outer.Stored())
	if errors.As(err, new(*lake.DamageError)) {
		return nil, &catalog.Problem{File: u.outer.Name, Reason: err.Error() + "; send it again"}
	} else if err != nil {
		return nil, err
	}
	defer raw.Close()
	o := Options{Limits: u.Limits, TempFile: u.work.TempFile, Keys: u.Keys}
	if sender := u.Model.Sender(u.sender); sender != nil {
		for _, text := range sender.PGPKeys {
			keys, _ := openpgp.ReadArmoredKeyRing(strings.NewReader(text)) // the model's check has passed it
			o.Signers = append(o.Signers, keys...)
		}
	}
	if err := Walk(raw, u.outer.Name, o, u.take); err != nil {
		return nil, err
	}
	for _, p := range u.parcels {
		part, err := p.store(u.work)
		if err != nil {
			return nil, err
		}
		for _, t := range p.tables {
			part.Table, part.TableName = t.ID, t.Name
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// route goes by the table that the caller named, then by the member's name, then by the outer file's.
func (u *unwrapping) route(name string) (model.Mapping, error) {
	mapping, err := u.Model.Route(u.sender, "", name)
	if unrouted, ok := errors.AsType[*model.RouteError](err); u.outer.Named || (ok && unrouted.Unknown && u.outer.TableName != "") {
		mapping, err = u.Model.Route(u.sender, u.outer.TableName, name)
	}
	if err != nil {
		return mapping, &catalog.Problem{File: u.outer.Name, Reason: err.Error()}
	}
	return mapping, nil
}

func (u *unwrapping) take(m *Member) error {
	mapping, err := u.route(m.Name)
	if err != nil {
		return err
	}
	tables := u.Model.TablesFor(u.sender, mapping, u.outer.Named, m.Name)
	add := func(m *Member) error { return u.addToParcel(tables, m) }
	if mapping.Format.Preprocess == "" || model.IsCorrections(m.Name) {
		return add(m)
	}
	output, err := u.work.TempFile()
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(output.Close(), os.Remove(output.Name())) }() // the workspace does too, later
	if err := preprocess(u.work.Context(), u.Commands, mapping.Format.Preprocess, m, output); err != nil {
		return err
	}
	return Walk(output, m.Name, Options{Limits: u.Limits, TempFile: u.work.TempFile}, add)
}

// parcel is the plain files of one table, or of some that share them, as a tar in zstd. So the state has one part a table, however many the files are.
type parcel struct {
	tables  []*model.Table
	part    catalog.Part
	local   *os.File
	packer  *zstd.Encoder
	archive *tar.Writer
	content hash.Hash
}

func (u *unwrapping) addToParcel(tables []*model.Table, m *Member) (err error) {
	var ids string
	for _, t := range tables {
		ids += strconv.Itoa(t.ID) + " "
	}
	p := u.byTables[ids]
	if p == nil {
		p = &parcel{tables: tables, part: catalog.Part{Name: m.Name, Unwrapped: true}, content: sha256.New()}
		if p.local, err = u.work.TempFile(); err != nil {
			return err
		}
		p.packer, _ = zstd.NewWriter(p.local, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		p.archive = tar.NewWriter(p.packer)
		u.byTables[ids] = p
		u.parcels = append(u.parcels, p)
	} else {
		p.part.Name = u.outer.Name
	}
	// A tar needs each size before the content. A small member fits the peek buffer; only a larger one is spooled to learn its size.
	start, err := m.Peek(m.Size())
	size := int64(len(start))
	if !errors.Is(err, io.EOF) {
		if _, size, err = m.File(); err != nil {
			return err
		}
	}
	if err = p.archive.WriteHeader(&tar.Header{Name: m.Name, Size: size, Mode: 0o600}); err == nil {
		_, err = io.Copy(io.MultiWriter(p.archive, p.content), m.Reader)
	}
	return errors.Join(err, u.work.Err())
}

func (p *parcel) store(w *table.Workspace) (_ catalog.Part, err error) {
	if err := errors.Join(p.archive.Close(), p.packer.Close()); err != nil {
		return p.part, err
	}
	p.part.SHA256 = hex.EncodeToString(p.content.Sum(nil))
	p.part.Raw, err = w.Save(p.local)
	return p.part, err
}

// Read calls visit for each plain file of a delivery's part.
func Read(raw *os.File, input catalog.Input, o Options, visit func(*Member) error) error {
	if !input.Unwrapped {
		return Walk(raw, input.Name, o, visit)
	}
	// What is in a parcel has been held to the limits, and packs better than it came.
	o.Limits.UnpackFreeBytes = math.MaxInt64
	content, err := decompress(zstdLayer, io.NewSectionReader(raw, 0, input.Raw.Bytes))
	if err != nil {
		return err
	}
	defer content.Close()
	w, archive := &walk{Options: o, visit: visit, unpacked: map[int]int64{}}, tar.NewReader(content)
	for buffer := bufio.NewReaderSize(nil, PeekBytes); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		buffer.Reset(archive)
		if err := w.open(&Member{Name: header.Name, Reader: buffer, walk: w}); err != nil {
			return err
		}
	}
}
