// Package plan decides what happens next. It is pure: a draft of the state, a
// time and a command go in, and the draft is changed. It does no I/O.
package plan

import (
	"fmt"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// Settings are the leader's, and shape its plans.
type Settings struct {
	Sizes     catalog.Sizes
	Retention time.Duration
	// SparkRows is the size from which a build goes to Spark, if there is one.
	SparkRows int64
	// ScrubEvery is how often a slow scrub starts by itself. Zero is never.
	ScrubEvery time.Duration
}

// Reason says why a command is refused.
type Reason int

// The reasons.
const (
	NotFound Reason = iota + 1
	Conflict
	Invalid
	Outdated // the command was made too long ago; a fresh one may pass
)

// Refusal is a command's answer when it cannot be carried out. It changed nothing.
type Refusal struct {
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
}

func (r *Refusal) Error() string { return r.Detail }

func refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

type planner struct {
	*state.State
	now        time.Time
	sizes      catalog.Sizes
	retention  time.Duration
	sparkRows  int64
	scrubEvery time.Duration
}

// Run carries out the command on the draft, and then starts whatever can start.
// It returns the ID of what the command made, if anything. After an error the draft must be dropped.
func Run(draft *state.State, command Command, now time.Time, settings Settings) (id uint64, err error) {
	p := &planner{draft, now.UTC(), settings.Sizes, settings.Retention, settings.SparkRows, settings.ScrubEvery}
	if id, err = p.run(command); err != nil {
		return 0, err
	}
	if p.now.Sub(p.Cluster.Seen) >= timeStep {
		p.noteTime()
	}
	p.mend()
	// A step can clear the way for one before it, as a settled delivery does for a waiting model.
	for before := [3]uint64{}; before != p.progress(); {
		before = p.progress()
		p.catchUp()
		p.advanceModel()
		p.advanceDeliveries()
	}
	p.openRefreshes()
	p.resume()
	p.openSnapshots()
	p.markServed()
	p.openChecks()
	p.openAfters()
	p.openCompactions()
	p.openArchive()
	p.openPrunes()
	p.advanceScrub()
	p.forgetExpiredTokens()
	p.schedule()
	p.assign()
	return id, draft.Restrict()
}

func (p *planner) progress() [3]uint64 {
	var accepted uint64
	for d := range p.Pending.All() {
		if d.Status == catalog.Accepted {
			accepted++
		}
	}
	return [3]uint64{1 + p.Cluster.Proposed, p.Cluster.Job, accepted}
}
