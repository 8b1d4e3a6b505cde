package api

import (
	"errors"
	"io"
	"mime"
	"net"
	"os"
	"path"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/ledger"
)

func (s *Server) getOriginal(r *request) error {
	return s.download(r, func(d *catalog.Delivery, archive ledger.Reader) (string, *os.File, error) {
		number, _ := strconv.Atoi(r.values[1])
		if number < 1 || number > len(d.Originals()) {
			return "", nil, problem(fasthttp.StatusNotFound, "delivery %d has files 1 to %d", d.ID, len(d.Originals()))
		}
		part := d.Originals()[number-1]
		file, err := archive.Open(part.Kept())
		if part.Redacted.Name != "" {
			part.Name = "redacted-" + path.Base(part.Name)
		}
		return part.Name, file, err
	})
}

func (s *Server) getCorrections(r *request) error {
	return s.download(r, func(d *catalog.Delivery, archive ledger.Reader) (string, *os.File, error) {
		var count int
		local, err := archive.Work.TempFile()
		if err == nil {
			count, err = s.view(r).Rows(d, archive).WriteCorrections(r.values[1], local)
			err = errors.Join(err, local.Close())
		}
		if err == nil && (count == 0 || d.DryRun) {
			err = problem(fasthttp.StatusNotFound, "delivery %d has no open rows of that table in quarantine", d.ID)
		}
		if err == nil {
			local, err = os.Open(local.Name())
		}
		return model.CorrectionsName(r.values[1], d.ID), local, err
	})
}

// download sends a file that may hold any PII.
func (s *Server) download(r *request, open func(*catalog.Delivery, ledger.Reader) (name string, _ *os.File, _ error)) error {
	if err := s.Auth.CanShowPII(); err != nil {
		return err
	}
	return s.readDelivery(r, r.id(), func(d *catalog.Delivery, archive ledger.Reader) error {
		name, file, err := open(d, archive)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err != nil {
			return errors.Join(err, file.Close())
		}
		r.SetContentType("application/octet-stream")
		r.Response.Header.Set("X-Content-Type-Options", "nosniff")
		r.Response.Header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
		r.SetBodyStream(deadlineExtender{file, r.Conn()}, int(info.Size()))
		return nil
	})
}

// deadlineExtender moves the write deadline on with each read, so that it bounds a stall and not a large file.
type deadlineExtender struct {
	io.ReadCloser
	conn net.Conn
}

func (d deadlineExtender) Read(p []byte) (int, error) {
	_ = d.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // a dead connection fails the write
	return d.ReadCloser.Read(p)
}
