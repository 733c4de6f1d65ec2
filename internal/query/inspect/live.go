package inspect

// Live is what a running matcher knows of a partition beside its index.
type Live struct {
	// Holder names the process.
	Holder string `json:"holder"`
	// Lag is the number of events that it has yet to read.
	Lag uint64 `json:"lag"`
	// Backlog is the number of keys that it has yet to decide or see through.
	Backlog int `json:"backlog"`
	Waiting int `json:"waiting"`
	Pending int `json:"pending"`
	Failing int `json:"failing"`
	// Unready says why the partition has not caught up; "" if it has.
	Unready string `json:"unready,omitempty"`
}
