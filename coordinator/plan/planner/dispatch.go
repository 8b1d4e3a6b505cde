package planner

import (
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/erasure"
	"dossier/coordinator/plan/membership"
	"dossier/coordinator/plan/migration"
	"dossier/coordinator/plan/scrub"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/tokens"
	"dossier/coordinator/plan/upgrade"
	"dossier/coordinator/plan/view"
)

func dispatch(p *plan.Draft, c plan.Command) (uint64, error) {
	switch {
	case c.Unreadable() != nil:
		return 0, plan.Refuse(plan.Invalid, "the leader does not know this command (%v); upgrade every node, and try again", c.Unreadable())
	case c.Land != nil:
		return delivery.Land(p, c.Land)
	case c.Stage != nil:
		return 0, delivery.Stage(p, c.Stage)
	case c.DropReceipt != nil:
		delivery.DropReceipt(p, c.DropReceipt)
	case c.Revert != nil:
		return 0, delivery.Revert(p, c.Revert)
	case c.Decide != nil:
		return 0, delivery.Decide(p, c.Decide)
	case c.DismissRows != nil:
		return 0, delivery.DismissRows(p, c.DismissRows)
	case c.Audit != nil:
		return 0, delivery.Audit(p, c.Audit)
	case c.Seal != nil:
		p.Cluster.Sealed = max(p.Cluster.Sealed, c.Seal.Fence)
	case c.Report != nil:
		return 0, kinds.Report(p, c.Report, damage.TakeFindings)
	case c.Cancel != nil:
		return 0, kinds.Cancel(p, c.Cancel)
	case c.Propose != nil:
		return migration.Propose(p, c.Propose)
	case c.Steer != nil && c.Steer.How == plan.Replay:
		return migration.Replay(p, c.Steer)
	case c.Steer != nil:
		return 0, connector.Steer(p, c.Steer)
	case c.Advance != nil:
		return 0, connector.Advance(p, c.Advance)
	case c.BuildAll != nil:
		return snapshot.BuildAll(p, c.BuildAll)
	case c.ClaimStore != nil:
		return 0, snapshot.ClaimStore(p, c.ClaimStore)
	case c.SetGenerations != nil:
		snapshot.SetGenerations(p, c.SetGenerations)
	case c.Refresh != nil:
		return 0, view.Refresh(p, c.Refresh)
	case c.VerifyView != nil:
		return view.Verify(p, c.VerifyView)
	case c.RunChecks != nil:
		view.RunChecks(p)
	case c.Scrub != nil:
		return scrub.Start(p, c.Scrub), nil
	case c.ReportDamage != nil:
		damage.NoteFindings(p, c.ReportDamage)
	case c.Erase != nil:
		return erasure.Erase(p, c.Erase)
	case c.Expire != nil:
		return erasure.Expire(p, c.Expire)
	case c.Hold != nil:
		return 0, erasure.Hold(p, c.Hold)

	case c.PutToken != nil:
		tokens.Put(p, c.PutToken)
	case c.RevokeToken != nil:
		return 0, tokens.Revoke(p, c.RevokeToken)
	case c.SignOut != nil:
		return 0, tokens.SignOut(p, c.SignOut)
	case c.Found != nil:
		membership.Found(p, c.Found)
		_ = upgrade.Run(p, &plan.Upgrade{Nodes: []string{c.Found.Node}}) // with other members, the leader first has to hear from them
	case c.Upgrade != nil:
		return 0, upgrade.Run(p, c.Upgrade)
	case c.TrustClock != nil:
		p.TrustClock()
	case c.ClaimLake != nil:
		p.Cluster.LakeClaimed = true
	case c.Admit != nil:
		return 0, membership.Admit(p, c.Admit)
	case c.UpdateNode != nil:
		return 0, membership.UpdateNode(p, c.UpdateNode, kinds)
	case c.Lose != nil:
		membership.Lose(p, c.Lose)
	case c.Drain != nil:
		return 0, membership.Drain(p, c.Drain)
	case c.Remove != nil:
		return 0, membership.Remove(p, c.Remove)
	}
	return 0, nil
}
