package delivery

import (
	"fmt"
	"testing"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// earlierFile is a delivery of rates.csv before the one in hand.
type earlierFile struct {
	content string
	status  catalog.Status
}

func rates(id uint64, content, key string) *catalog.Delivery {
	d := New(&plan.Land{Parts: []catalog.Part{{Table: 1, Name: "rates.csv", SHA256: content}}, IdempotencyKey: key})
	d.ID = id
	return d
}

func TestWhatCountsAsARepeat(t *testing.T) {
	const served, accepted, held, rejected, reverted = catalog.Served, catalog.Accepted, catalog.Held, catalog.Rejected, catalog.Reverted
	for name, test := range map[string]struct {
		earlier []earlierFile
		// key is on the first delivery, and on the one in hand, which has the content A.
		key, want string
	}{
		"the first file":                      {want: "admitted"},
		"the same bytes":                      {earlier: []earlierFile{{"A", served}}, want: "repeats 1"},
		"other bytes":                         {earlier: []earlierFile{{"B", served}}, want: "admitted"},
		"going back":                          {earlier: []earlierFile{{"A", served}, {"B", served}}, want: "admitted"},
		"the original is under way":           {earlier: []earlierFile{{"A", accepted}}, want: "waits"},
		"another is under way":                {earlier: []earlierFile{{"B", accepted}}, want: "admitted"},
		"one in between may yet be rejected":  {earlier: []earlierFile{{"A", served}, {"B", accepted}}, want: "waits"},
		"one in between was rejected":         {earlier: []earlierFile{{"A", served}, {"B", rejected}}, want: "repeats 1"},
		"the original is held":                {earlier: []earlierFile{{"A", held}}, want: "repeats 1"},
		"the original was rejected":           {earlier: []earlierFile{{"A", rejected}}, want: "admitted"},
		"the original was reverted":           {earlier: []earlierFile{{"A", reverted}}, want: "admitted"},
		"a key outlasts later files":          {earlier: []earlierFile{{"A", served}, {"B", served}}, key: "k", want: "repeats 1"},
		"a key is free again after rejection": {earlier: []earlierFile{{"A", rejected}}, key: "k", want: "admitted"},
	} {
		p := &plan.Draft{State: state.New().Draft()}
		earlier, key := NewEarlier(p), test.key
		for i, file := range test.earlier {
			d := rates(uint64(i+1), file.content, key)
			d.Status, key = file.status, ""
			switch file.status {
			case served:
				recordFingerprints(p, d)
			case reverted:
				recordFingerprints(p, d)
				forgetFingerprints(p, d)
			case accepted, held:
				earlier.Add(d)
			default:
			}
		}
		got := "admitted"
		if original, undecided := earlier.originalOf(rates(9, "A", test.key)); undecided {
			got = "waits"
		} else if original != 0 {
			got = fmt.Sprint("repeats ", original)
		}
		if got != test.want {
			t.Errorf("%s: it %s, want %s", name, got, test.want)
		}
	}
}

func TestACallMayComeAgainOnceItsDeliveryIsDiscarded(t *testing.T) {
	p := &plan.Draft{State: state.New().Draft()}
	call := func(id uint64) *catalog.Delivery {
		return &catalog.Delivery{ID: id, Source: "web", Calls: map[string]string{"id": "body"}}
	}
	if takeCalls(p, call(1)) != nil || takeCalls(p, call(2)) == nil {
		t.Fatal("the call did not count exactly once")
	}
	discard(p, call(1), &catalog.Problem{})
	if takeCalls(p, call(2)) != nil || takeCalls(p, call(1)) == nil {
		t.Error("after the discard, the call did not count exactly once")
	}
}
