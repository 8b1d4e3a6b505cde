package api

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/ingest"
	"dossier/model"
)

const maxNameBytes = 1024

// sender is whose delivery a request makes: its token's, or the one that an admin names.
func (r *request) sender() string { return cmp.Or(r.Sender, model.Fold(r.query("sender"))) }

func checkSender(r *request, name string) error {
	if r.State.Model().Sender(name) == nil {
		return r.notFound("the model has no sender %q; declare it under `senders`", name)
	}
	return nil
}

func (s *Server) listTables(r *request) error {
	names, sender := []string{}, r.State.Model().Sender(r.Sender)
	for _, t := range r.State.Model().Tables {
		if (sender == nil && t.From == nil) || (sender != nil && sender.Table(t) != nil) {
			names = append(names, t.Name)
		}
	}
	return r.writeJSON(fasthttp.StatusOK, names)
}

// checkTable refuses, before a file is read, what its name alone shows.
func checkTable(r *request, table, fileName string) error {
	m := r.State.Model()
	if len(m.Tables) == 0 {
		return errNoModel
	}
	_, err := m.Route(r.sender(), table, fileName)
	if unrouted, ok := errors.AsType[*model.RouteError](err); ok && unrouted.Unknown && table != "" {
		return r.notFound("%v", err)
	} else if table == "" && model.MayHoldFiles(fileName) {
		return nil
	}
	return err
}

// checkName keeps out what could pass for something else in a log or on a terminal.
func checkName(what, name string) error {
	if len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return problem(fasthttp.StatusBadRequest, "%s must be UTF-8 text of at most %d bytes, without control characters", what, maxNameBytes)
	}
	return nil
}

func (s *Server) precheckUpload(r *request) error {
	for _, flag := range []string{"wait", "dry_run"} {
		if _, err := r.flag(flag); err != nil {
			return err
		}
	}
	if named := r.query("sender"); named != "" && !model.SameName(named, r.Sender) {
		if !r.Access.May(model.Administer) {
			return problem(fasthttp.StatusForbidden, "only an admin may deliver for a sender; use that sender's own token")
		}
		if err := checkSender(r, named); err != nil {
			return err
		}
	}
	if err := checkName("Idempotency-Key", string(r.Request.Header.Peek("Idempotency-Key"))); err != nil {
		return err
	}
	return cmp.Or(r.Stale, s.Health.CanAccept(int64(max(0, r.Request.Header.ContentLength()))))
}

func (s *Server) precheckFile(r *request) error {
	table := cmp.Or(r.values[0], "/") // no table has this name, whereas "" would let the file's name choose one
	name := r.values[1]
	return cmp.Or(s.checkFile(name, int64(r.Request.Header.ContentLength())), s.precheckUpload(r), checkTable(r, table, name))
}

func (s *Server) checkFile(name string, declaredBytes int64) error {
	if name == "" {
		return problem(fasthttp.StatusBadRequest, "every file needs a name; with curl, use -T FILE, or -F file=@FILE")
	}
	if err := checkName("a file's name", name); err != nil {
		return err
	}
	if declaredBytes > s.Limits.FileBytes {
		return &ingest.TooLargeError{Name: name, Limit: s.Limits.FileBytes}
	}
	return nil
}

func (s *Server) putFile(r *request) error {
	upload := s.Intake.NewUpload(r.sender())
	defer upload.Close()
	if err := upload.Receive(r.values[0], r.values[1], &body{request: r}); err != nil {
		return err
	}
	return s.land(r, upload)
}

var errBadForm = problem(fasthttp.StatusBadRequest, "the body is not a whole multipart form, so nothing was accepted; "+
	"with curl, use -F file=@FILE for each file")

func (s *Server) postFiles(r *request) error {
	_, parameters, err := mime.ParseMediaType(string(r.Request.Header.ContentType()))
	if err != nil || parameters["boundary"] == "" {
		return errBadForm
	}
	upload := s.Intake.NewUpload(r.sender())
	defer upload.Close()
	// Only the closing boundary may end the form. mime/multipart would also take an end just after any other.
	content := &body{request: r}
	form := multipart.NewReader(io.MultiReader(content, strings.NewReader("\r\n"), failingReader{errBadForm}), parameters["boundary"])
	for {
		part, err := form.NextRawPart()
		if err == io.EOF { // a wrapped EOF is a form cut short
			break
		} else if err != nil {
			return errBadForm
		}
		if err := s.receivePart(r, upload, part); err != nil {
			return err
		}
	}
	if _, err := io.CopyN(io.Discard, content, maxNameBytes); !errors.Is(err, io.EOF) || upload.Len() == 0 {
		return errBadForm
	}
	return s.land(r, upload)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

func (s *Server) receivePart(r *request, upload *ingest.Upload, part *multipart.Part) error {
	if upload.Len() == s.Limits.Files {
		return problem(fasthttp.StatusRequestEntityTooLarge, "a delivery may have %d files; split it, or raise --max-files", s.Limits.Files)
	}
	// Part.FileName would drop the folder, which may be all that tells two files apart.
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	name := disposition["filename"]
	declaredBytes, _ := strconv.ParseInt(part.Header.Get("Content-Length"), 10, 64)
	if err := s.checkFile(name, declaredBytes); err != nil {
		return err
	}
	if err := checkTable(r, r.query("table"), name); err != nil {
		return err
	}
	return upload.Receive(r.query("table"), name, part)
}

// land acknowledges an upload once its bytes are in the lake and its entry is in the ledger.
func (s *Server) land(r *request, upload *ingest.Upload) error {
	dryRun, _ := r.flag("dry_run") // precheckUpload has passed it
	id, err := s.Intake.Land(s.working, upload, plan.Land{By: r.Name, DryRun: dryRun, IdempotencyKey: string(r.Request.Header.Peek("Idempotency-Key"))})
	if err != nil {
		return err
	}
	r.Response.Header.Set("Location", "/v1/deliveries/"+strconv.FormatUint(id, 10))
	r.State = s.Coordinator.State()
	waited, _ := s.waitIfAsked(r, settled(id)) // it is accepted whether or not this node hears how it ends
	d, err := s.findDelivery(r, id)
	if err != nil {
		return err
	}
	var refused *client.Problem
	switch {
	case !waited || !d.Status.Settled():
		return r.writeJSON(fasthttp.StatusAccepted, d)
	case d.Status == catalog.Rejected:
		refused = problem(fasthttp.StatusUnprocessableEntity, "%s", d.Error.Detail)
	case d.Status == catalog.Held:
		refused = problem(fasthttp.StatusConflict, "the delivery is held: %s", d.Error.Detail)
	default:
		return r.writeJSON(fasthttp.StatusOK, d)
	}
	refused.ID, refused.Delivery = d.ID, &d
	return refused
}
