package subject

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/erasure"
	"dossier/coordinator/state"
	"dossier/jobs/erase"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// A reason is kept for good, in the state.
const mostReasonBytes = 1000

// People are those that a request names.
type People struct {
	Subject *model.Subject
	// Keys are spelled like a document's, each once. parts has their texts, one for each column.
	Keys   []string
	parts  [][]string
	tuples [][]byte
	hashes []byte
	// numbers has the place of each in the request, from 1.
	numbers []int
}

func (p *People) hash(i int) erased.Hash { return erased.Hash(p.hashes[i*erased.HashBytes:]) }

func (p *People) add(key string, parts []string, stored []byte, hash erased.Hash, number int) {
	p.Keys, p.parts, p.tuples = append(p.Keys, key), append(p.parts, parts), append(p.tuples, stored)
	p.hashes, p.numbers = append(p.hashes, hash[:]...), append(p.numbers, number)
}

// only gives those at some positions.
func (p *People) only(positions []int) *People {
	some := &People{Subject: p.Subject}
	for _, i := range positions {
		some.add(p.Keys[i], p.parts[i], p.tuples[i], p.hash(i), p.numbers[i])
	}
	return some
}

// People reads a request's keys. Its error is a *plan.Refusal, and quotes no key.
func (svc *Service) People(m *model.Model, name string, keys [][]string) (*People, error) {
	people := &People{Subject: m.Subject(name)}
	switch {
	case len(m.Subjects) == 0:
		return nil, plan.Refuse(plan.NotFound, "the model has no `subjects`, which say whose a row is; add one, as docs/erasure.md shows")
	case people.Subject == nil:
		return nil, plan.Refuse(plan.NotFound, "the model has no subject %q; %s", name, model.Suggest(name, m.SubjectNames()))
	case len(keys) == 0 || len(keys) > erasure.MostPeople:
		return nil, plan.Refuse(plan.Invalid, "give from 1 to %d keys at a time", erasure.MostPeople)
	}
	columns, hasher, seen := people.Subject.KeyColumns(), erased.NewHasher(svc.Key), map[string]bool{}
	for i, parts := range keys {
		if len(parts) != len(columns) {
			return nil, plan.Refuse(plan.Invalid,
				"key %d has %d values, and that of subject %s is %s; for several people, give --keys-from a file with one on each line",
				i+1, len(parts), people.Subject.Name, strings.Join(people.Subject.Holdings[0].Table.Key, ", "))
		}
		key, err := value.ParseDocumentKey(columns, parts)
		if err != nil {
			return nil, plan.Refuse(plan.Invalid, "key %d of subject %s: %v", i+1, people.Subject.Name, err)
		}
		if slices.Contains(parts, "") || slices.ContainsFunc(tuple.Fields(nil).Split(key), tuple.Field.IsNull) {
			return nil, plan.Refuse(plan.Invalid, "key %d of subject %s has an empty part; give a value for each column", i+1, people.Subject.Name)
		}
		if spelled := value.DocumentKey(columns, key); !seen[spelled] {
			seen[spelled] = true
			people.add(spelled, parts, key, hasher.Person(people.Subject, key), i+1)
		}
	}
	return people, nil
}

// CheckReason returns a *plan.Refusal for one that is missing or too long.
func CheckReason(reason string) error {
	if strings.TrimSpace(reason) == "" || len(reason) > mostReasonBytes {
		return plan.Refuse(plan.Invalid, "give a reason of up to %d bytes, such as the number of the request or the case; it is kept for good", mostReasonBytes)
	}
	return nil
}

// Erase gives the command that erases the people.
func (svc *Service) Erase(s *state.State, people *People, reason, by string) plan.Command {
	return plan.Command{Erase: &plan.Erase{
		Subject: people.Subject.Name, Keys: people.Keys, Model: s.Cluster.Model, Nonce: rand.Text(), Reason: reason, By: by,
		SealedKeys: erase.Seal(svc.Sealer, people.parts), Hashes: bytes.Clone(people.hashes), KeyID: erased.KeyID(svc.Key),
	}}
}

// Hold gives the command that holds the people, or releases them.
func (p *People) Hold(release bool, reason, by string) plan.Command {
	return plan.Command{Hold: &plan.Hold{Subject: p.Subject.Name, Keys: p.Keys, Hashes: p.hashes, Release: release, Reason: reason, By: by}}
}

// Due gives the request to erase as many of some people as one request takes. It leaves out those who are erased already, and those whom a hold protects.
func (svc *Service) Due(w *table.Workspace, s *state.State, name string, keys [][]string) (*catalog.EraseResult, error) {
	due, list := &People{}, svc.Erased(s)
	for some := range slices.Chunk(keys, erasure.MostPeople) {
		people, err := svc.People(s.Model(), name, some)
		if err != nil {
			return nil, err
		}
		var open []int
		for i, key := range people.Keys {
			if !list.Has(people.hash(i)) && s.Holds.Get(state.HoldKey(name, key)) == nil && len(due.Keys) < erasure.MostPeople {
				open = append(open, i)
			}
		}
		if open == nil {
			continue
		}
		people = people.only(open)
		sharing := svc.sharingWithHeld(w, s, people)
		for i, key := range people.Keys {
			if !slices.Contains(sharing, i) && len(due.Keys) < erasure.MostPeople {
				due.add(key, people.parts[i], people.tuples[i], people.hash(i), 0)
			}
		}
	}
	if due.Keys == nil {
		return &catalog.EraseResult{}, nil
	}
	request := &catalog.ErasureRequest{
		Subject: name, People: len(due.Keys), Reason: "the subject's `due` has listed them", By: "the model", SealedKeys: erase.Seal(svc.Sealer, due.parts),
	}
	return &catalog.EraseResult{Due: request, Hashes: due.hashes, KeyID: erased.KeyID(svc.Key)}, nil
}
