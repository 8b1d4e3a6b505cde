package replicas

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

// follower reads the feed to its end.
type follower struct {
	*harness.Node
	t     *testing.T
	query url.Values
}

func (f *follower) read() (changes []client.Changed) {
	f.t.Helper()
	for {
		page, err := f.Changes(harness.Context(f.t), f.query)
		harness.Check(f.t, err)
		f.query.Set("cursor", page.Cursor)
		changes = append(changes, page.Changes...)
		if !page.More {
			return changes
		}
	}
}

func (f *follower) gets(want string) {
	f.t.Helper()
	if got := byKey(f.read()); got != want {
		f.t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestTheFeedShowsEachRoleOnlyWhatItCouldLookUp(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	admin, reader, acme := &follower{
		s.Node,
		t,
		url.Values{"start": {"now"}},
	}, &follower{
		s.As(model.Reader),
		t,
		url.Values{},
	}, &follower{
		s.As("acme"),
		t,
		url.Values{"document": {"policy"}},
	}
	admin.gets("")
	reader.gets("1={id:1,carrier:ACME,status:active,holder:null,claims:[]} 2={id:2,carrier:BIRCH,status:active,holder:null,claims:[]}")
	acme.gets("1={id:1,carrier:ACME,status:active,holder:null,claims:[]}")

	s.policies("1,ACME,active,renamed,", "2,BIRCH,lapsed,SECRET,")
	admin.gets("1={id:1,carrier:ACME,status:active,holder:renamed,claims:[]} 2={id:2,carrier:BIRCH,status:lapsed,holder:SECRET,claims:[]}")
	reader.gets("2={id:2,carrier:BIRCH,status:lapsed,holder:null,claims:[]}")
	acme.gets("")
	has(t, s.Rows("select action, object from system.audit"), `"changes","policy"`)

	s.policies("1,BIRCH,active,renamed,", "2,BIRCH,lapsed,SECRET,true")
	_, err := s.RunJob(harness.Context(t), "rebuild", "policy")
	harness.Check(t, err)
	reader.gets("1={id:1,carrier:BIRCH,status:active,holder:null,claims:[]} -2")
	acme.gets("-1")

	harness.Expect(t, s.As(model.Loader).Request("GET", "/v1/changes", ""), 403)
	harness.Expect(t, s.Request("GET", "/v1/changes?cursor=x", ""), 400, "cursor")
	harness.Expect(t, s.Request("GET", "/v1/changes?document=polcy", ""), 404, "did you mean")
}

func TestALongPollEndsWithAChangeOrARevokedToken(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	token, err := s.CreateToken(t.Context(), client.NewToken{Role: model.Reader})
	harness.Check(t, err)
	f := &follower{s.WithToken(token.Secret), t, url.Values{}}
	f.read()
	answers := make(chan harness.Response)
	poll := func() { answers <- f.Request("GET", "/v1/changes?wait=100&cursor="+f.query.Get("cursor"), "") }
	go poll()
	s.policies("1,ACME,active,only PII,")
	s.policies("3,ACME,new,,")
	harness.Expect(t, <-answers, 200, `"key":"3"`, `!"key":"1"`)
	f.read()
	go poll()
	_, err = s.RevokeToken(t.Context(), token.ID)
	harness.Check(t, err)
	harness.Expect(t, <-answers, 401)
}

func TestACursorPastTheRetentionOrFromALostStoreIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, "", func(c *node.Config) { c.Retention = time.Second })
	idle, old := &follower{s.Node, t, url.Values{}}, &follower{s.Node, t, url.Values{}}
	old.read()
	s.policies("3,ACME,new,,")
	idle.read()
	s.Await("the changes are forgotten", func(now *state.State) bool { return now.Documents.Get("policy").Forgotten == now.Cluster.Stamp })
	harness.Expect(t, s.Request("GET", "/v1/changes?"+old.query.Encode(), ""), 410, "start again")
	idle.gets("")
	harness.Check(t, s.Stop())
	harness.Check(t, os.RemoveAll(s.Config.Data+"/store"))
	s.Restart()
	harness.Expect(t, s.Request("GET", "/v1/changes?"+idle.query.Encode(), ""), 410)
}

func TestWhoeverFollowsTheFeedEndsWithTheExport(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		// With these sizes, builds run side by side, in both lanes and in several tasks.
		s := start(t, "", func(c *node.Config) { c.Sizes.BulkRows, c.Sizes.RangeBytes = 8, 300 })
		var f *follower
		copied, last := map[string]string{}, map[string]time.Time{}
		take := func(changes []client.Changed) {
			for _, c := range changes {
				if c.At.Before(last[c.Key]) {
					t.Fatalf("seed %d: key %s went back", seed, c.Key)
				}
				last[c.Key], copied[c.Key] = c.At, string(c.Document)+"\n"
				if c.Removed {
					delete(copied, c.Key)
				}
			}
		}
		for step := range 60 {
			policies, claims := "id,carrier,status,holder,gone\n", "id,policy,reserve\n"
			for range 1 + random.IntN(2)*random.IntN(30) {
				policies += fmt.Sprintf("%d,ACME,s%d,,%t\n", random.IntN(50), random.IntN(3), random.IntN(6) == 0)
				claims += fmt.Sprintf("%d,%d,%d\n", random.IntN(50), random.IntN(50), step)
			}
			_, err := s.Deliver(
				t.Context(),
				harness.Uploads(fmt.Sprintf("policy_%d0.csv", step), policies, fmt.Sprintf("claim_%d0.csv", step), claims)[:1+random.IntN(2)],
				client.DeliverOptions{},
			)
			harness.Check(t, err)
			if step == 20 {
				f = &follower{s.Node, t, url.Values{}}
			}
			if f != nil {
				f.query.Set("limit", fmt.Sprint(1+random.IntN(9)))
				page, err := f.Changes(t.Context(), f.query)
				harness.Check(t, err)
				f.query.Set("cursor", page.Cursor)
				take(page.Changes)
			}
		}
		s.Await("all is served", func(now *state.State) bool { return now.Pending.Len()+now.Jobs.Len() == 0 })
		take(f.read())
		var got strings.Builder
		for _, key := range slices.Sorted(maps.Keys(copied)) {
			got.WriteString(copied[key])
		}
		if want, _ := s.Exported("policy"); got.String() != want {
			t.Errorf("seed %d:\n%s\nwant\n%s", seed, got.String(), want)
		}
	}
}
