package api

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/node"
	"dossier/tests/harness"
)

// raw sends a request as written. With hangUp it then closes its side, as a client that dies does.
func raw(t *testing.T, n *harness.Node, start, rest string, hangUp bool) harness.Response {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(n.Address, "http://"))
	harness.Check(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n%s", start, n.Token, rest)
	harness.Check(t, err)
	if hangUp {
		harness.Check(t, conn.(*net.TCPConn).CloseWrite())
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil && hangUp {
		return harness.Response{}
	}
	harness.Check(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return harness.Response{StatusCode: response.StatusCode, Header: response.Header, Body: string(body)}
}

func TestAnUploadCutAtAnyByteIsNotAccepted(t *testing.T) {
	n := start(t)
	const rows = "policy,what\n1,a\n1,b\n"
	part := "--B\r\nContent-Disposition: form-data; name=file; filename=event.csv\r\n\r\n" + rows + "\r\n"
	form := part + part + "--B--"
	chunk := func(text string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(text), text) }
	const file, files, multipart = "PUT /v1/tables/event/files/e.csv", "POST /v1/deliveries", "Content-Type: multipart/form-data; boundary=B\r\n"
	refused := func(start, rest string) {
		if r := raw(t, n, start, rest, true); r.StatusCode != 0 && r.StatusCode != http.StatusBadRequest {
			t.Fatalf("%q got %d", rest, r.StatusCode)
		}
	}
	for cut := range len(rows) {
		refused(file, fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(rows), rows[:cut]))
	}
	for cut := range len(chunk(rows)) + 2 {
		refused(file, "Transfer-Encoding: chunked\r\n\r\n"+(chunk(rows) + "0\r\n")[:cut])
	}
	for cut := range len(form) {
		refused(files, fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", multipart, len(form), form[:cut]))
		refused(files, fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", multipart, cut, form[:cut])) // cut before it was sent
	}
	if s := n.AwaitIdle(); s.Cluster.Delivery != 1 {
		t.Errorf("%d deliveries were accepted", s.Cluster.Delivery-1)
	}
	harness.Eventually(t, "the spool is empty", func() bool {
		left, _ := os.ReadDir(filepath.Join(n.Config.Data, "scratch"))
		return len(left) == 0
	})
	expect(t, raw(t, n, file, "Transfer-Encoding: chunked\r\n\r\n"+chunk(rows)+"0\r\n\r\n", false), 202)
}

func gzipped(text string, times int) string {
	for range times {
		var packed bytes.Buffer
		out := gzip.NewWriter(&packed)
		_, _ = io.WriteString(out, text)
		_ = out.Close()
		text = packed.String()
	}
	return text
}

func TestEachLimitIsNamedByItsRefusal(t *testing.T) {
	n := start(t, func(c *node.Config) {
		l := &c.Limits
		l.FileBytes, l.UnpackedBytes, l.UnpackFreeBytes, l.UnpackRatio = 100_000, 2<<20, 1<<20, 100
		l.Columns, l.LineBytes, l.JSONDepth, l.KeyBytes, l.DocumentBytes = 10, 1000, 4, 50, 2000
	})
	const header = "policy,what\n"
	var varied strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&varied, "%d,%x%s\n", i, i*i*7919*104729, strings.Repeat("x", 800))
	}
	expect(t, put(n, "event", "e.csv", header+strings.Repeat("1,a\n", 30_000)), 413, "--max-file-size")
	for setting, file := range map[string][2]string{
		"--max-unpacked-size": {"e.csv.gz", gzipped(header+varied.String(), 1)},
		"--max-unpack-ratio":  {"e.csv.gz", gzipped(header+strings.Repeat("1,a\n", 400_000), 1)},
		"--max-archive-depth": {"e.csv.gz", gzipped(header, 4)},
		"--max-columns":       {"e.csv", "policy,what,a,b,c,d,e,f,g,h,i\n"},
		"--max-line-size":     {"e.csv", header + "1," + strings.Repeat("x", 1001)},
		"--max-json-depth":    {"e.ndjson", `{"policy":1,"what":"a","deep":[[[[[[1]]]]]]}`},
	} {
		expect(t, put(n, "event", file[0], file[1]), 422, setting)
	}
	expect(t, put(n, "policy", "p.csv", "id,number\n2,"+strings.Repeat("k", 51)), 422, "--max-key-size")
	expect(t, get(n, strings.Repeat("k", 51)), 414, "--max-key-size")

	n.Load("policy.csv", "id,number\n2,P-2\n", "event.csv", header+strings.Repeat("2,something\n", 200))
	expect(t, get(n, "P-2"), 422, "--max-document-size")
	expect(t, get(n, "P-1"), 200, firstPolicy)
}

func TestAFullDiskIsRefusedBeforeTheBodyIsRead(t *testing.T) {
	n := start(t, func(c *node.Config) { c.Limits.FileBytes = 1 << 60 })
	for _, rest := range []string{"\r\npolicy", "Expect: 100-continue\r\n\r\n"} {
		r := raw(t, n, "PUT /v1/tables/event/files/e.csv", fmt.Sprintf("Content-Length: %d\r\n%s", 1<<55, rest), false)
		expect(t, r, 503, "--min-free-disk")
		if r.Header.Get("Retry-After") == "" {
			t.Error("there is no Retry-After")
		}
	}
}

func TestARowOfTotalsIsNotTakenForData(t *testing.T) {
	n := start(t)
	const rows = "what,policy\nPartial,1\nTheft,2\n"
	expect(t, put(n, "event", "e.csv", rows+"Total,3\n"), 422, "line 4", "total of those above")
	expect(t, put(n, "event", "e.csv", rows+"Total,4\nFire,7\n"), 200, `"new":4`)
}
