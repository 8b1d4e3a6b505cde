package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"dossier/storage/kerberos"
)

// pipe gives a connection, and the server's end of it.
func pipe(t *testing.T) (*connection, net.Conn) {
	near, far := net.Pipe()
	c := newConnection(newStream(near, near))
	t.Cleanup(func() { c.fail(errClosed) })
	return c, far
}

func get(c *connection, patience time.Duration, row string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := c.call(ctx, "Get", &pb.Get{Row: []byte(row)}, &pb.GetResponse{})
	return err
}

func answer(server io.Writer, header *pb.ResponseHeader) {
	encoded, _ := proto.Marshal(header)
	_, _ = server.Write(appendSized(nil, append(protowire.AppendBytes(nil, encoded), 0)))
}

func TestAServerThatReadsNothingHoldsNoCallerAndIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := pipe(t)
		for started := time.Now(); !isClosed(c.broken); {
			asked := time.Now()
			if err := get(c, time.Second, "key"); !errors.Is(err, errSilent) || time.Since(asked) != time.Second || time.Since(started) > 2*longestSilence {
				t.Fatalf("a call gave %v after %s", err, time.Since(started))
			}
		}
	})
}

func TestALateReplyGoesToNoOtherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := pipe(t)
		go func() {
			_, _ = readSized(server, nil)
			_, _ = readSized(server, nil)
			answer(server, &pb.ResponseHeader{CallId: new(uint32(1)), Exception: &pb.ExceptionResponse{ExceptionClassName: new("Late")}})
			answer(server, &pb.ResponseHeader{CallId: new(uint32(2))})
		}()
		if first, second := get(c, time.Second, "a"), get(c, time.Second, "b"); !errors.Is(first, errSilent) || second != nil {
			t.Fatalf("the calls gave %v and %v", first, second)
		}
	})
}

func TestWhatIsNotHBaseEndsTheConnectionAtOnce(t *testing.T) {
	c, server := pipe(t)
	go func() { _, _ = server.Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n")) }()
	if err := get(c, time.Minute, "key"); !errors.Is(err, errMalformed) {
		t.Fatal(err)
	}
}

func TestRetriesEndWithTheirCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for class, longest := range map[string]time.Duration{"RegionTooBusyException": longestCall + time.Second, "AccessDeniedException": 0} {
			started := time.Now()
			err := retry(t.Context(), func() error { return newException("org.apache."+class, "", false) })
			if took := time.Since(started); !IsException(err, class) || took > longest || took < longest/2 {
				t.Errorf("got %v after %s", err, took)
			}
		}
	})
}

func TestAnErrorShowsNoKey(t *testing.T) {
	for _, message := range []string{
		"d.policy,Ann Smith,1799063221018.768f59a65386ca0dc9c252b167059d4b. is not online on host,16020,1799063221018",
		"{ENCODED => 768f, STARTKEY => 'Ann Smith'} is not open",
		"Requested row out of range for get, row='Ann Smith'",
	} {
		if text := newException("a.B", "a.B: "+message+"\n\tat Ann Smith", false).Error(); strings.Contains(text, "Ann") || !strings.HasPrefix(text, "B: ") {
			t.Error(text)
		}
	}
}

func TestCellsAreReadWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		short := rapid.SliceOfN(rapid.Byte(), 0, 5)
		want := Cell{short.Draw(t, "row"), short.Draw(t, "qualifier"), short.Draw(t, "value"), rapid.Uint64().Draw(t, "timestamp")}
		key := slices.Concat([]byte{0, byte(len(want.Row))}, want.Row, []byte("\x01d"), want.Qualifier)
		key = append(binary.BigEndian.AppendUint64(key, want.Timestamp), byte(pb.CellType_PUT))
		whole := appendSized(nil, slices.Concat([]byte{0, 0, 0, byte(len(key)), 0, 0, 0, byte(len(want.Value))}, key, want.Value))
		got, ok := new(cellBlock(whole)).next()
		if !ok || !bytes.Equal(got.Row, want.Row) || !bytes.Equal(got.Qualifier, want.Qualifier) || !bytes.Equal(got.Value, want.Value) ||
			got.Timestamp != want.Timestamp {
			t.Fatalf("got %v, %t", got, ok)
		}
		at := rapid.IntRange(0, len(whole)-1).Draw(t, "byte")
		if _, ok := new(cellBlock(whole[:at])).next(); ok {
			t.Fatal("a cell that is cut short was taken")
		}
		whole[at] = rapid.Byte().Draw(t, "damage")
		new(cellBlock(whole)).next() // it must not panic
	})
}

func TestTheCacheGivesOnlyTheLatestRegionOfAKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var cache regionCache
		var latest [10]*Region
		for range 8 {
			start := rapid.IntRange(0, 9).Draw(t, "start")
			end := rapid.IntRange(start+1, 10).Draw(t, "end")
			// The first region has no start, and the last no end.
			r := &Region{RegionInfo: &pb.RegionInfo{StartKey: bytes.Trim([]byte{byte(start)}, "\x00"), EndKey: bytes.Trim([]byte{byte(end)}, "\x0a")}}
			cache.add(r)
			overlapped := slices.Clone(latest[start:end])
			for key := range latest {
				if key >= start && key < end {
					latest[key] = r
				} else if slices.Contains(overlapped, latest[key]) {
					latest[key] = nil
				}
				if got := cache.find([]byte{byte(key)}); got != latest[key] {
					t.Fatalf("key %d is in %v, want %v", key, got, latest[key])
				}
			}
		}
	})
}

func siteWith(t *testing.T, namesAndValues ...string) Site {
	site, text := Site{Conf: t.TempDir()}, "<configuration>"
	for pair := range slices.Chunk(namesAndValues, 2) {
		text += "<property><name>" + pair[0] + "</name><value>\n " + pair[1] + "</value></property>"
	}
	if err := os.WriteFile(filepath.Join(site.Conf, "hbase-site.xml"), []byte(text+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	return site
}

func TestTheSiteFillsInWhatTheLocationLeavesOut(t *testing.T) {
	site := siteWith(t, "hbase.zookeeper.quorum", "a.${domain}, b.${domain}:2000", "domain", "test",
		"hbase.zookeeper.property.clientPort", "3000", "zookeeper.znode.parent", "/secure")
	for given, want := range map[[2]string]string{{}: "a.test:3000,b.test:2000 /secure/master", {"c:1", "/own"}: "c:1 /own/master"} {
		c, err := Open(given[0], given[1], site)
		if err != nil {
			t.Fatal(err)
		}
		c.Close()
		if got := c.Quorum + " " + string(c.master.znode); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	misspelt := siteWith(t, "hbase.security.authentication", "kerberos", "hbase.rpc.protection", "private",
		"hbase.master.kerberos.principal", "hbase/_HOST", "hbase.regionserver.kerberos.principal", "hbase/_HOST")
	for want, site := range map[string]Site{
		"give --hbase-conf the folder":   {Conf: t.TempDir()},
		"hbase.client.netty.tls.enabled": {CA: "ca.pem"},
		"is not a PEM file":              {Conf: siteWith(t, "hbase.client.netty.tls.enabled", "true").Conf, CA: os.DevNull},
		"give --keytab":                  misspelt,
		"is no level of protection":      {Conf: misspelt.Conf, Login: kerberos.Credentials{Keytab: "any"}},
	} {
		if _, err := Open("127.0.0.1:1", "", site); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACursorIsReadFromAResponseThatDoesNotKnowIt(t *testing.T) {
	// These are more_results_in_region, mvcc_read_point, and the cursor with its row.
	var response pb.ScanResponse
	if err := proto.Unmarshal([]byte("\x40\x01\x58\x07\x62\x05\x0a\x03P-9"), &response); err != nil {
		t.Fatal(err)
	}
	if row := bytesField(bytesField(response.ProtoReflect().GetUnknown(), cursorField), cursorRowField); string(row) != "P-9" {
		t.Errorf("the cursor is at %q", row)
	}
}
