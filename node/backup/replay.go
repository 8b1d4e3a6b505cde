package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/storage/lake"
)

// Latest is the end of the journal.
type Latest struct {
	// State is empty if the lake has no journal.
	State      *state.State
	At         time.Time
	SealedKeys []byte
	Site       Site
	// Torn names a later file that cannot be read, if there is one.
	Torn string
}

// Replay follows the journal to its end. It passes over a file that was left
// half written, since nothing was acknowledged on it, but never over a gap.
func Replay(ctx context.Context, l lake.Lake) (Latest, error) {
	files, err := listJournal(ctx, l)
	if err != nil {
		return Latest{}, err
	}
	latest, states := Latest{State: state.New()}, map[position]*state.State{}
	var gap error
	for _, f := range files {
		b, err := readJournalFile(ctx, l, f.name)
		if errors.Is(err, errDamaged) {
			latest.Torn = f.name
			continue
		} else if errors.As(err, new(*catalog.FormatError)) {
			return Latest{}, err
		}
		base := state.New()
		if err == nil && b.Entry.Base != 0 {
			base = states[position{f.epoch, b.Entry.Base}]
			if base == nil {
				err = fmt.Errorf("the file that ends in to-%d, which comes before it, is missing or damaged", b.Entry.Base)
			}
		}
		if err != nil {
			if states[f.position] == nil {
				gap = fmt.Errorf("the lake's backup cannot be followed to %s: %w; bring back what HDFS has lost, "+
					"or remove the files from there on to give up the deliveries in them", f.name, err)
			}
			continue
		}
		if states[f.position], err = base.Apply(b.Entry); err != nil {
			return Latest{}, err
		}
		latest.State, latest.At, latest.Site = states[f.position], b.At, cmp.Or(b.Site, latest.Site)
		// This state does not depend on any earlier file that could not be read.
		latest.Torn, gap = "", nil
		if b.SealedKeys != nil {
			latest.SealedKeys = b.SealedKeys
		}
	}
	return latest, gap
}

func readJournalFile(ctx context.Context, l lake.Lake, name string) (Backup, error) {
	file, err := l.Open(ctx, name)
	if err != nil {
		return Backup{}, err
	}
	defer file.Close()
	return Read(file)
}
