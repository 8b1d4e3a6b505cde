package peer

import (
	"encoding/json"
	"maps"
	"os"
	"sync"

	"github.com/google/renameio/v2"
)

// Addresses says where nodes were last seen. It is saved in a file, because a
// node that starts has to find the others before it can learn the state from them.
type Addresses struct {
	path  string
	mu    sync.Mutex
	known map[string]string
}

// OpenAddresses reads the file. Without it, the node waits for the others to find it.
func OpenAddresses(path string) *Addresses {
	a := &Addresses{path: path, known: map[string]string{}}
	if text, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(text, &a.known)
	}
	return a
}

// All gives each node's address.
func (a *Addresses) All() map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.known)
}

// set records a node's address, or forgets the node if the address is "".
func (a *Addresses) set(node, address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known[node] == address {
		return
	}
	a.known[node] = address
	if address == "" {
		delete(a.known, node)
	}
	text, _ := json.Marshal(a.known)
	_ = renameio.WriteFile(a.path, text, 0o600) // a full disk must not keep nodes apart
}
