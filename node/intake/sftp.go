package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/ingest/sftp"
	"dossier/model"
	"dossier/node/health"
	"dossier/storage/ledger"
)

// A receipt lists this many of the rows in quarantine.
const badRowsInReceipt = 100

// SFTPBackend is the cluster as an SFTP server sees it.
type SFTPBackend struct{ *Intake }

// Sender implements sftp.Backend.
func (b SFTPBackend) Sender(ctx context.Context, name string) (*model.Sender, error) {
	_ = b.Coordinator.Sync(ctx) // without a leader, senders can still fetch receipts
	s := b.Coordinator.State()
	if s.Cluster.Unconfirmed {
		return nil, health.ErrUnconfirmed
	}
	return s.Model().Sender(name), b.Health.KnowsAccess(s)
}

// CanAccept implements sftp.Backend.
func (b SFTPBackend) CanAccept(ctx context.Context) error {
	return cmp.Or(b.Coordinator.Sync(ctx), b.Health.CanAccept(0))
}

// HasRoom implements sftp.Backend.
func (b SFTPBackend) HasRoom() error { return b.Health.CheckDisk(0) }

// Take implements sftp.Backend.
func (b SFTPBackend) Take(ctx context.Context, sender *model.Sender, name, local string, wholeBlocks bool) error {
	defer os.Remove(local)
	matches := func(pattern string) bool {
		matched, _ := path.Match(model.Fold(pattern), model.Fold(path.Base(name)))
		return matched
	}
	var refusal error
	if isManifest := matches(sender.Manifest); isManifest || matches(sender.Marker) {
		refusal = b.closeBatch(ctx, sender.Name, name, local, isManifest)
		if !errors.As(refusal, new(*catalog.Problem)) {
			return refusal
		}
	}
	upload := b.NewUpload(sender.Name)
	defer upload.Close()
	upload.WholeBlocks = wholeBlocks
	err := upload.Adopt(tableByFolder(upload.Model, sender.Name, name), name, local)
	if err != nil && !errors.As(err, new(*model.RouteError)) {
		return err
	}
	command := plan.Land{By: catalog.BySFTP(sender.Name)}
	refusal = cmp.Or(refusal, err)
	if refusal != nil {
		command.Problem = &catalog.Problem{Reason: refusal.Error()}
	} else if sender.Marker != "" || sender.Manifest != "" {
		return b.stage(ctx, upload)
	}
	if _, err := b.Land(ctx, upload, command); err != nil || refusal == nil {
		return err
	}
	return command.Problem
}

// tableByFolder is the name of the file's folder, if that is a table's and the file's own name says nothing.
func tableByFolder(m *model.Model, sender, name string) string {
	_, err := m.Route(sender, "", name)
	if folder := path.Base(path.Dir(name)); err != nil && m.Table(folder) != nil {
		return folder
	}
	return ""
}

// Waiting implements sftp.Backend.
func (b SFTPBackend) Waiting(sender string) (files []sftp.File) {
	for staged := range b.Coordinator.State().StagedBy(sender) {
		files = append(files, sftp.File{Path: staged.Name, Bytes: staged.Raw.Bytes, At: staged.At})
	}
	return files
}

// Withdraw implements sftp.Backend.
func (b SFTPBackend) Withdraw(ctx context.Context, sender, name string) error {
	_, err := b.do(ctx, plan.Command{Stage: &plan.Stage{Sender: sender, Part: catalog.Part{Name: name}, Withdraw: true}})
	return err
}

// Receipts implements sftp.Backend.
func (b SFTPBackend) Receipts(ctx context.Context, sender string, only uint64) (receipts []sftp.File, err error) {
	err = b.ReadLedger(ctx, func(s *state.State, archive ledger.Reader) error {
		receipts = nil
		for _, id := range cmp.Or(s.Senders.Get(sender), &catalog.Sender{}).Outbox {
			if only != 0 && id != only {
				continue
			}
			d := findDelivery(s, archive, id)
			if d == nil || !d.Status.Settled() {
				continue
			}
			view := View{State: s}
			badRows, err := view.BadRows(d, archive, 0, badRowsInReceipt)
			if err != nil {
				return err
			}
			text, _ := json.MarshalIndent(struct {
				client.Delivery
				BadRows []client.Fault `json:"bad_rows,omitempty"`
			}{view.Delivery(d), badRows}, "", "  ")
			receipts = append(receipts, sftp.Receipt(path.Base(d.Originals()[0].Name), id, cmp.Or(d.SettledAt, d.AcceptedAt), append(text, '\n')))
		}
		return nil
	})
	return receipts, err
}

// DropReceipt implements sftp.Backend.
func (b SFTPBackend) DropReceipt(ctx context.Context, sender string, delivery uint64) error {
	_, err := b.do(ctx, plan.Command{DropReceipt: &plan.DropReceipt{Sender: sender, Delivery: delivery}})
	return err
}
