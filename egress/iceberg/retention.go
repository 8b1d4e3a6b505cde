package iceberg

import (
	"maps"
	"slices"
	"time"

	"dossier/model"
)

const (
	// Every commit writes the list of snapshots, so its length is bounded whatever the schedule.
	mostSnapshots = 1000
	tagLayout     = "month_end_2006_01"
)

// retain tags the month ends that have passed and expires snapshots. It reports whether that changed anything.
func (m *metadata) retain(now time.Time, settings model.Iceberg, lateFrom func(written time.Time) time.Time) bool {
	tagged := m.tagMonthEnds(now, lateFrom)
	tags := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Refs)), func(name string) bool { return name == mainBranch })
	if settings.MonthEnds != nil {
		for _, name := range tags[:max(0, len(tags)-*settings.MonthEnds)] {
			delete(m.Refs, name)
			tagged = true
		}
	}
	stays := map[int64]bool{}
	for _, r := range m.Refs {
		stays[r.Snapshot] = true
	}
	// A snapshot's age counts from when it was replaced, since a query may have started on it until then.
	for i := max(0, len(m.SnapshotLog)-mostSnapshots); i+1 < len(m.SnapshotLog); i++ {
		if m.SnapshotLog[i+1].At > now.Add(-settings.Keep).UnixMilli() {
			stays[m.SnapshotLog[i].Snapshot] = true
		}
	}
	return m.removeSnapshots(func(s *snapshot) bool { return !stays[s.ID] }) || tagged
}

// tagMonthEnds tags the last snapshot of each month that has ended, in UTC. A month without changes has that of the month before.
// If the replica was lagging at midnight and there have been changes since, the month gets no tag, since that might give the figures of an earlier day.
func (m *metadata) tagMonthEnds(now time.Time, lateFrom func(written time.Time) time.Time) (passed bool) {
	month := &m.contents.Month
	for end := month.AddDate(0, 1, 0); !end.After(now); end = month.AddDate(0, 1, 0) {
		var last snapshotEntry
		for _, entry := range m.SnapshotLog {
			if entry.At < end.UnixMilli() {
				last = entry
			}
		}
		if last.Snapshot == m.Current || (last.Snapshot != 0 && lateFrom(time.UnixMilli(last.At)).After(end)) {
			m.Refs[month.Format(tagLayout)] = ref{last.Snapshot, "tag"}
		}
		*month = end
		passed = true
	}
	return passed
}

func monthOf(at time.Time) time.Time {
	year, month, _ := at.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}
