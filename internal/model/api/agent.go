package api

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/swell-io/swell/internal/model/object"
)

// The values of a Cluster's syncMode.
const (
	Push = "Push"
	Pull = "Pull"
)

// Pulled reports whether the member has an agent of its own.
func (m *Member) Pulled() bool { return m.Spec.SyncMode == Pull }

// GatewaySecret has the keys that agents know the hub by, and its address. It is never propagated.
var GatewaySecret = object.Key{Kind: object.Secret, Namespace: "kube-system", Name: "swell-gateway"}

// AgentAnnotation on a Cluster holds AgentKeys.
const AgentAnnotation = "swell.io/agent"

// AgentKeys are the public keys that may speak for a pulled member.
type AgentKeys struct {
	// Key is the agent's own; empty until one has joined.
	Key string `json:"key,omitempty"`
	// Token is that of the last join file. It is good once, until it expires, and only for setting Key.
	Token   string    `json:"token,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Used    bool      `json:"used,omitempty"`
}

// Accepts reports whether a key is the agent's, or a token that is still good.
func (k AgentKeys) Accepts(key string, now time.Time) bool {
	return key != "" && (key == k.Key || key == k.Token && !k.Used && now.Before(k.Expires))
}

// String returns the value of AgentAnnotation.
func (k AgentKeys) String() string {
	text, _ := json.Marshal(k) // Only a year past 9999 fails.
	return Versioned(string(text))
}

// AgentKeys returns none for a member without the annotation.
func (m *Member) AgentKeys() (k AgentKeys, err error) {
	mark, found := m.Annotations[AgentAnnotation]
	if !found {
		return k, nil
	}
	value, err := Unversioned(mark)
	if err == nil {
		err = json.Unmarshal([]byte(value), &k)
	}
	if err != nil {
		return AgentKeys{}, fmt.Errorf("the annotation %s of its Cluster cannot be read: %w", AgentAnnotation, err)
	}
	return k, nil
}
