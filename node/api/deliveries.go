package api

import (
	"cmp"
	"io"
	"iter"
	"math"
	"mime"
	"net"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

const (
	usualListLength = 50
	longestList     = 1000
)

// settled is true once a delivery is served or will not be. A repeat also waits
// for its original, so that a client that retries can then read what it sent.
func settled(id uint64) func(*state.State) bool {
	return func(s *state.State) bool {
		d := s.Pending.Get(id)
		if repeat := s.Ledger.Get(id); repeat != nil {
			d = s.Pending.Get(repeat.DuplicateOf)
		}
		return d == nil || d.Status.Settled()
	}
}

func (s *Server) deliveryOf(r *request, d *catalog.Delivery) client.Delivery {
	shown := client.Delivery{
		ID: d.ID, Status: d.Status, By: d.By, AcceptedAt: d.AcceptedAt, SettledAt: d.SettledAt,
		DuplicateOf: d.DuplicateOf, Tables: d.Counts, Error: s.faultOf(r, d.Problem),
	}
	if original := r.state.Pending.Get(d.DuplicateOf); original != nil {
		shown.OriginalHeld = original.Status == catalog.Held
	}
	for _, counts := range d.Counts {
		shown.Rows = shown.Rows.Plus(counts)
	}
	for _, part := range d.Parts {
		shown.Files = append(shown.Files, client.DeliveredFile{
			Name: part.Name, Table: part.TableName, Bytes: part.Raw.Bytes, SHA256: part.SHA256, Rows: part.Rows, Undeclared: part.Undeclared,
		})
	}
	return shown
}

func (s *Server) readArchive(r *request, read func(ledger.Reader)) error {
	for {
		err := s.Files.Read(s.working, func(w *table.Workspace) { read(ledger.Reader{Work: w, Archive: r.state.Archive()}) })
		// After a long wait, the request's state may list files that have been swept.
		now := s.Coordinator.State()
		if err == nil || now.Tables.Get(catalog.LedgerTable) == r.state.Tables.Get(catalog.LedgerTable) {
			return err
		}
		r.state = now
	}
}

func (s *Server) findDelivery(r *request, id uint64) (d *catalog.Delivery, err error) {
	if d = r.state.Delivery(id); d == nil {
		err = s.readArchive(r, func(archive ledger.Reader) { d = archive.Delivery(id) })
	}
	if d == nil && err == nil {
		err = r.notFound("there is no such delivery; see `dossier deliveries`")
	}
	return d, err
}

func (s *Server) getDelivery(r *request) error {
	if _, err := s.waitIfAsked(r, settled(r.id())); err != nil {
		return err
	}
	d, err := s.findDelivery(r, r.id())
	if err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, s.deliveryOf(r, d))
}

func (r *request) limit() (int, error) {
	limit, err := r.number("limit", usualListLength)
	if limit > longestList {
		err = problem(fasthttp.StatusBadRequest, "limit may be at most %d", longestList)
	}
	return int(limit), err
}

func (s *Server) listDeliveries(r *request) error {
	limit, limitErr := r.limit()
	before, beforeErr := r.number("before", math.MaxUint64)
	status := catalog.Status(r.query("status"))
	if err := cmp.Or(limitErr, beforeErr); err != nil {
		return err
	}
	if !slices.Contains([]catalog.Status{"", catalog.Accepted, catalog.Committed, catalog.Served, catalog.Duplicate, catalog.Held, catalog.Rejected}, status) {
		return problem(fasthttp.StatusBadRequest, "status must be accepted, committed, served, duplicate, held or rejected")
	}
	var list []client.Delivery
	err := s.readArchive(r, func(archive ledger.Reader) {
		list = []client.Delivery{}
		places := []iter.Seq[*catalog.Delivery]{r.state.Pending.Before(before), r.state.Ledger.Before(before), archive.Before(before)}
		if status == catalog.Held || (status != "" && !status.Settled()) {
			places = places[:1]
		}
		for _, place := range places {
			full := len(list) + limit
			for d := range place {
				if status != "" && d.Status != status {
					continue
				}
				if list = append(list, s.deliveryOf(r, d)); len(list) == full {
					break
				}
			}
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b client.Delivery) int { return cmp.Compare(b.ID, a.ID) })
	return r.writeJSON(fasthttp.StatusOK, list[:min(len(list), limit)])
}

func (s *Server) releaseDelivery(r *request) error { return s.decide(r, true) }

func (s *Server) discardDelivery(r *request) error { return s.decide(r, false) }

func (s *Server) decide(r *request, release bool) error {
	if _, err := s.do(r, plan.Command{Decide: &plan.Decide{Delivery: r.id(), Release: release, By: r.caller.Name}}); err != nil {
		return err
	}
	return s.getDelivery(r)
}

func (s *Server) getOriginal(r *request) error {
	d, err := s.findDelivery(r, r.id())
	if err != nil {
		return err
	}
	number, _ := strconv.Atoi(r.values[1])
	if number < 1 || number > len(d.Parts) {
		return problem(fasthttp.StatusNotFound, "delivery %d has files 1 to %d", d.ID, len(d.Parts))
	}
	part := d.Parts[number-1]
	var file *os.File
	err = cmp.Or(s.Health.CanShowPII(), s.readArchive(r, func(archive ledger.Reader) {
		file, err = archive.Original(d.Input(number - 1))
		archive.Work.Failed(err)
	}))
	if err != nil {
		_ = file.Close()
		return err
	}
	r.SetContentType("application/octet-stream")
	r.Response.Header.Set("X-Content-Type-Options", "nosniff")
	r.Response.Header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(part.Name)}))
	r.SetBodyStream(download{file, r.Conn()}, int(part.Raw.Bytes))
	return nil
}

// download moves the write deadline on as bytes flow, so that it bounds a stall and not a large file.
type download struct {
	io.ReadCloser
	conn net.Conn
}

func (d download) Read(p []byte) (int, error) {
	_ = d.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // a dead connection fails the write
	return d.ReadCloser.Read(p)
}
