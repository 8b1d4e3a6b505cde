package sink

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"dossier/egress"
	"dossier/model"
	"dossier/query/lookup"
)

func TestNoRequestPassesASearchServersLimit(t *testing.T) {
	var documents, refusals int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 100<<20))
		if err != nil {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		documents += bytes.Count(body, []byte(`"document":`))
		refusals += bytes.Count(body, []byte("over the 90 MB"))
		items := strings.Repeat(`,{"index":{"status":201}}`, bytes.Count(body, []byte("\n"))/2)
		_, _ = io.WriteString(w, `{"items":[`+strings.TrimPrefix(items, ",")+`]}`)
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	run := &egress.Replication{Connector: &model.Connector{Document: &model.Document{Name: "policy"}}}
	s := searchSink{Caller: &egress.Caller{URL: address, Transport: &http.Transport{}, Timeout: time.Minute, Header: http.Header{}}, run: run}

	body := make([]byte, 101<<20)
	changes := []lookup.Changed{{Key: "1", Body: body}, {Key: "2", Body: body[:60<<20]}, {Key: "3", Body: body[:60<<20]}, {Key: "4", Body: body[:9]}}
	for len(changes) > 0 {
		sent, err := s.Send(t.Context(), changes)
		if err != nil {
			t.Fatal(err)
		}
		changes = changes[sent:]
	}
	if documents != 3 || refusals != 1 {
		t.Errorf("%d documents and %d errors arrived", documents, refusals)
	}
}
