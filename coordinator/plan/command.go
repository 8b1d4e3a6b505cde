package plan

import (
	"bytes"
	"encoding/json"

	"dossier/catalog"
)

// Command is a request to change the cluster. Exactly one field is set, or none to only let time pass.
// Nodes of different releases send commands to each other, so their JSON must not change.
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
	VerifyView     *VerifyView       `json:"verify_view,omitempty" since:"2"`
	RunChecks      *RunChecks        `json:"run_checks,omitempty"`
	Audit          *Audit            `json:"audit,omitempty"`
	Advance        *Advance          `json:"advance,omitempty"`
	Steer          *Steer            `json:"steer,omitempty"`
	PutToken       *PutToken         `json:"put_token,omitempty"`
	RevokeToken    *RevokeToken      `json:"revoke_token,omitempty"`
	SignOut        *SignOut          `json:"sign_out,omitempty" since:"2"`
	Erase          *Erase            `json:"erase,omitempty" since:"2"`
	Expire         *Expire           `json:"expire,omitempty" since:"2"`
	Hold           *Hold             `json:"hold,omitempty" since:"2"`

	unreadable error
}

// UnmarshalJSON notes a command or a field that this release does not know.
// Passing over it would acknowledge something that was never done.
func (c *Command) UnmarshalJSON(text []byte) error {
	type fields Command
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	c.unreadable = decoder.Decode((*fields)(c))
	return nil
}

// Unreadable says why a command from another node could not be decoded in full, if so.
func (c Command) Unreadable() error { return c.unreadable }

// For gives the command as it may be sent in a cluster whose state has that version, or a *Refusal.
func (c Command) For(stateVersion int) (Command, error) {
	if stateVersion == catalog.StateFormat.Latest() {
		return c, nil
	}
	// Restrict clears fields in place, and the caller's command may share records with the state.
	var own Command
	text, _ := json.Marshal(c)
	_ = json.Unmarshal(text, &own) // it notes a failure
	if err := catalog.Restrict(&own, stateVersion); err != nil {
		return own, Refuse(Conflict, "%v", err)
	}
	return own, nil
}
