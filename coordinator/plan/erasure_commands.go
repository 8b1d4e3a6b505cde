package plan

// Erase asks for some people to be erased. It gives the ID of the request.
type Erase struct {
	Subject string
	// Keys are spelled like a document's. They serve only to find holds, and are not recorded.
	Keys []string
	// SealedKeys, Hashes and KeyID are as in catalog.Erasure, which the planner cannot work out without the cluster's keys.
	SealedKeys, Hashes, KeyID []byte
	// Model is the version by which the keys were read.
	Model             uint64
	Nonce, Reason, By string
}

// Hold keeps some people from being erased, or with Release lets them be again.
type Hold struct {
	Subject string
	Keys    []string
	// Hashes has those of the people, by which an erasure that is under way is noticed.
	Hashes     []byte
	Release    bool
	Reason, By string
}

// Expire has what the model's `retain` and `due` say removed now, or else all of a Table or a Document that has left the model. It gives the ID of the job.
type Expire struct{ Table, Document string }
