package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/catalog"
	"dossier/ingest/source"
	"dossier/model"
)

func TestAHoleIsPassedOnlyWhileTombstonesAreKept(t *testing.T) {
	now := time.Now()
	recently, longAgo := now.Add(-time.Hour), now.Add(-48*time.Hour)
	// An earlier release's positions have no time of their own.
	const undated = `{"topic":"id","partitions":{"0":{"next":5,"remembered":5}}}`
	dated := func(at time.Time) []byte {
		return []byte(`{"topic":"id","partitions":{"0":{"next":5,"remembered":5,"caught_up_at":"` + at.Format(time.RFC3339) + `"}}}`)
	}
	for name, c := range map[string]struct {
		connector catalog.Connector
		lost      bool
	}{
		"a new table":             {catalog.Connector{}, false},
		"a short pause":           {catalog.Connector{Position: dated(recently)}, false},
		"a long pause":            {catalog.Connector{Position: dated(longAgo)}, true},
		"a clock that was ahead":  {catalog.Connector{Position: dated(now.AddDate(1, 0, 0))}, true},
		"a backfill":              {catalog.Connector{Position: dated(longAgo), Backfill: catalog.FromEmpty}, false},
		"undated, and current":    {catalog.Connector{Position: []byte(undated), ConnectorStatus: catalog.ConnectorStatus{CurrentAt: recently}}, false},
		"undated, and far behind": {catalog.Connector{Position: []byte(undated), ConnectorStatus: catalog.ConnectorStatus{CurrentAt: longAgo}}, true},
	} {
		reading := &topic{Table: &source.Table{Table: &model.Table{}, Connector: &c.connector}}
		reading.Position(&reading.position)
		extents := map[int32]extent{0: {0, 10, now}}
		reading.seek("id", extents)
		reader := &consumer{retentions: map[string]time.Duration{"claims": defaultRetention}}
		if err := reader.checkHole(t.Context(), reading, &kgo.Record{Topic: "claims", Offset: 7}); err != nil {
			t.Fatal(err)
		}
		if why := reading.gap("id", extents); (why != "") != c.lost {
			t.Errorf("%s: the gap is %q", name, why)
		}
	}
}

func TestAReaderThatKeepsUpWithABusyPartitionCountsAsCaughtUp(t *testing.T) {
	first, p := time.Unix(1000, 0), &partition{}
	p.surveyed(extent{0, 10, first})
	p.surveyed(extent{0, 20, first.Add(time.Minute)})
	p.Next = 15
	p.noteProgress()
	if !p.CaughtUpAt.Equal(first) {
		t.Errorf("caught up at %v", p.CaughtUpAt)
	}
}
