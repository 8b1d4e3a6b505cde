package plan

import (
	"bytes"
	"encoding/json"

	"dossier/catalog"
)

// Command is a request to change the cluster. Exactly one field is set, or none
// to only let time pass. Any command may be sent again after a lost reply.
type Command struct {
	Found          *Found            `json:"found,omitempty"`
	Upgrade        *Upgrade          `json:"upgrade,omitempty" since:"2"`
	TrustClock     *TrustClock       `json:"trust_clock,omitempty" since:"2"`
	ClaimLake      *ClaimLake        `json:"claim_lake,omitempty"`
	ClaimStore     *ClaimStore       `json:"claim_store,omitempty"`
	SetGenerations *SetGenerations   `json:"mark_collections,omitempty" since:"2"`
	Scrub          *Scrub            `json:"scrub,omitempty" since:"2"`
	ReportDamage   *catalog.Findings `json:"report_damage,omitempty" since:"2"`
	Seal           *Seal             `json:"seal,omitempty"`
	Admit          *Admit            `json:"admit,omitempty"`
	UpdateNode     *UpdateNode       `json:"attend,omitempty"`
	Lose           *Lose             `json:"lose,omitempty"`
	Drain          *Drain            `json:"drain,omitempty"`
	Remove         *Remove           `json:"remove,omitempty"`
	Report         *Report           `json:"report,omitempty"`
	Land           *Land             `json:"land,omitempty"`
	Stage          *Stage            `json:"stage,omitempty"`
	DropReceipt    *DropReceipt      `json:"drop_receipt,omitempty"`
	Revert         *Revert           `json:"revert,omitempty"`
	Decide         *Decide           `json:"decide,omitempty"`
	DismissRows    *DismissRows      `json:"dismiss_rows,omitempty" since:"2"`
	Propose        *Propose          `json:"propose,omitempty"`
	BuildAll       *BuildAll         `json:"build_all,omitempty"`
	Cancel         *Cancel           `json:"cancel,omitempty"`
	Refresh        *Refresh          `json:"refresh,omitempty"`
	RunChecks      *RunChecks        `json:"run_checks,omitempty"`
	Audit          *Audit            `json:"audit,omitempty"`
	Advance        *Advance          `json:"advance,omitempty"`
	Steer          *Steer            `json:"steer,omitempty"`
	PutToken       *PutToken         `json:"put_token,omitempty"`
	RevokeToken    *RevokeToken      `json:"revoke_token,omitempty"`

	// unreadable is why a command from another node could not be decoded in full.
	unreadable error
}

// UnmarshalJSON notes a command or a field that this release does not know, so that Run refuses it.
// Passing over it would acknowledge something that was never done.
func (c *Command) UnmarshalJSON(text []byte) error {
	type fields Command
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	c.unreadable = decoder.Decode((*fields)(c))
	return nil
}

// For gives the command as it may be sent in a cluster whose state has that version, or a *Refusal.
func (c Command) For(stateVersion int) (Command, error) {
	if stateVersion == catalog.StateFormat.Latest() {
		return c, nil
	}
	var own Command // the caller's may share records with the state
	text, _ := json.Marshal(c)
	_ = json.Unmarshal(text, &own) // it notes a failure
	if err := catalog.Restrict(&own, stateVersion); err != nil {
		return own, refuse(Conflict, "%v", err)
	}
	return own, nil
}

func (p *planner) run(c Command) (uint64, error) {
	switch {
	case c.unreadable != nil:
		return 0, refuse(Invalid, "the leader does not know this command (%v); upgrade every node, and try again", c.unreadable)
	case c.Land != nil:
		return p.land(c.Land)
	case c.Stage != nil:
		return 0, p.stage(c.Stage)
	case c.DropReceipt != nil:
		p.dropReceipt(c.DropReceipt)
	case c.Revert != nil:
		return 0, p.revert(c.Revert)
	case c.Report != nil:
		return 0, p.report(c.Report)
	case c.Decide != nil:
		return 0, p.decide(c.Decide)
	case c.DismissRows != nil:
		return 0, p.dismissRows(c.DismissRows)
	case c.Propose != nil:
		return p.propose(c.Propose)
	case c.BuildAll != nil:
		return p.buildAll(c.BuildAll)
	case c.Cancel != nil:
		return 0, p.cancel(c.Cancel)
	case c.Refresh != nil:
		return 0, p.refresh(c.Refresh)
	case c.RunChecks != nil:
		p.runChecks()
	case c.Advance != nil:
		return 0, p.advance(c.Advance)
	case c.Steer != nil:
		return p.steer(c.Steer)
	case c.Audit != nil:
		return 0, p.audit(c.Audit)
	case c.RevokeToken != nil:
		return 0, p.revokeToken(c.RevokeToken)
	case c.PutToken != nil:
		p.putToken(c.PutToken)
	case c.Found != nil:
		p.found(c.Found)
	case c.Upgrade != nil:
		return 0, p.upgrade(c.Upgrade)
	case c.TrustClock != nil:
		p.trustClock()
	case c.ClaimLake != nil:
		p.Cluster.LakeClaimed = true
	case c.ClaimStore != nil:
		return 0, p.claimStore(c.ClaimStore)
	case c.SetGenerations != nil:
		p.markCollections(c.SetGenerations)
	case c.Scrub != nil:
		return p.scrub(c.Scrub), nil
	case c.ReportDamage != nil:
		p.noteFindings(c.ReportDamage)
	case c.Seal != nil:
		p.Cluster.Sealed = max(p.Cluster.Sealed, c.Seal.Fence)
	case c.Admit != nil:
		return 0, p.admitNode(c.Admit)
	case c.UpdateNode != nil:
		return 0, p.attend(c.UpdateNode)
	case c.Lose != nil:
		p.lose(c.Lose)
	case c.Drain != nil:
		return 0, p.drain(c.Drain)
	case c.Remove != nil:
		return 0, p.remove(c.Remove)
	}
	return 0, nil
}
