package subject

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// A mistyped key would give a receipt for nobody, or a hold that protects nobody. So a request is looked at before it is made.

// Vet returns a *plan.Refusal if the people should not be erased or held as they are named.
func (svc *Service) Vet(ctx context.Context, s *state.State, people *People, toErase, mayBeUnknown bool) error {
	var unknown, sharing []int
	err := svc.Files.Read(ctx, func(w *table.Workspace) {
		if !mayBeUnknown {
			unknown = svc.unknown(w, s, people)
		}
		if toErase && unknown == nil {
			sharing = svc.sharingWithHeld(w, s, people)
		}
	})
	switch {
	case err != nil:
		return err
	case unknown != nil:
		return plan.Refuse(plan.NotFound, "no table has had a row for %s, so nothing was done; check the spelling and the letter case, "+
			"or give --even-if-unknown for someone who is only in rejected files or is yet to come", people.spell(unknown))
	case sharing != nil:
		return plan.Refuse(plan.Conflict, "a row of %s is also that of someone under a hold, so nobody was erased; "+
			"leave them out, or run `dossier subject release`", people.spell(sharing))
	}
	return nil
}

// spell names some of the people by their places in the request, since a key may be PII.
func (p *People) spell(some []int) string {
	const mostNamed = 10
	var numbers []string
	for _, i := range some[:min(len(some), mostNamed)] {
		numbers = append(numbers, fmt.Sprint(p.numbers[i]))
	}
	if len(some) > mostNamed {
		numbers = append(numbers, fmt.Sprintf("and %d more", len(some)-mostNamed))
	}
	return fmt.Sprintf("key %s of those given", strings.Join(numbers, ", "))
}

// unknown gives the positions of those who have neither had a row nor been erased. It reads history only for a key that their own table lacks.
func (svc *Service) unknown(w *table.Workspace, s *state.State, people *People) []int {
	root, missing := people.Subject.Holdings[0], map[erased.Hash]int{}
	current, gone := w.NewKeyCursor(root.Table, s.Table(root.Table.ID).Indexes[model.KeyIndex], int64(len(people.tuples))), svc.Erased(s)
	defer current.Close()
	byKey := map[string]int{}
	for i, key := range people.tuples {
		byKey[string(key)] = i
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		hash := people.hash(byKey[key])
		isStored := current.Seek([]byte(key)) && strings.HasPrefix(string(current.Key()), key)
		if !isStored && !gone.Has(hash) && !svc.Hiding(s).Has(hash) {
			missing[hash] = byKey[key]
		}
	}
	hasher := erased.NewHasher(svc.Key)
	for _, h := range people.Subject.Holdings {
		if h.Domain != root.Domain || len(missing) == 0 {
			continue
		}
		files, _ := catalog.SplitGroups(w.Expand(s.Table(h.Table.ID).History))
		table.History{Work: w, Table: h.Table}.Scan(files, model.SlotsOf(h.Own), func(row tuple.Fields) bool {
			hash, _ := hasher.Sum(h.Domain, h.Own, erased.In(row))
			delete(missing, hash)
			return len(missing) > 0
		})
	}
	return slices.Sorted(maps.Values(missing))
}

// sharingWithHeld gives the positions of those whose erasure would take a row of someone else who is held, such as an address that both have had.
// That is rare, so it tries all of them together, and then halves.
func (svc *Service) sharingWithHeld(w *table.Workspace, s *state.State, people *People) (sharing []int) {
	if s.Holds.Len() == 0 {
		return nil
	}
	held := svc.Held(w, s)
	var try func(some []int)
	try = func(some []int) {
		if len(some) == 0 || w.Failed(nil) || !svc.find(w, s, false, math.MaxInt, people.only(some)).takesFrom(held) {
			return
		} else if len(some) == 1 {
			sharing = append(sharing, some[0])
			return
		}
		try(some[:len(some)/2])
		try(some[len(some)/2:])
	}
	var notHeld []int
	for i, key := range people.Keys {
		if s.Holds.Get(state.HoldKey(people.Subject.Name, key)) == nil {
			notHeld = append(notHeld, i)
		}
	}
	try(notHeld)
	return sharing
}

// takesFrom reports whether erasing these people would change a row of the others.
func (f *Finding) takesFrom(others *Finding) bool {
	for t, rows := range others.rows {
		judge := f.Judge(t.ID)
		if slices.ContainsFunc(rows, func(row tuple.Fields) bool {
			hasValues, _ := table.Blank(t, slices.Clone(row))
			return hasValues && judge.Takes(row)
		}) {
			return true
		}
	}
	return false
}
