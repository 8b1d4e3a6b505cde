package sftp

import (
	"context"
	"crypto/ed25519"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"dossier/model"
)

type fullOffice struct {
	Backend
	key ssh.PublicKey
}

func (o fullOffice) Sender(context.Context, string) (*model.Sender, error) {
	return &model.Sender{SSHKeys: []string{string(ssh.MarshalAuthorizedKey(o.key))}}, nil
}

func (fullOffice) HasRoom() error { return refusal("no room") }

func TestAFullDiskGetsNoNewFolder(t *testing.T) {
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Backend: fullOffice{key: key}, Folders: t.TempDir()}
	f, err := s.openFolder(t.Context(), "broker", key.Marshal())
	if err != nil {
		t.Fatal(err)
	}
	defer f.root.Close()
	if err := f.Filecmd(sftp.NewRequest("Mkdir", "/inbox/new")); err == nil || err.Error() != s.Backend.HasRoom().Error() {
		t.Errorf("Mkdir gives %v, and not the refusal", err)
	}
	if _, err := f.root.Stat("new"); err == nil {
		t.Error("the folder was made all the same")
	}
}
