package settings

import (
	"time"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/skip"
)

// Bridge holds the values of BridgeFlags.
type Bridge struct {
	Skipped   skip.APIs
	Retention Retention
}

// Retention says how much of the log is kept. Zero is no limit.
type Retention struct {
	Age   time.Duration
	Bytes uint64
}

// Matcher holds the values of MatcherFlags.
type Matcher struct {
	Parallel     int
	Window       int
	CacheMiB     int
	RefreshRate  float32
	NormalEvents bool
}

// Binder holds the values of BinderFlags.
type Binder struct {
	Namespaced, ClusterScoped int
	// Kinds gives a kind workers of its own. The keys are Kind.group in lower case.
	Kinds map[string]int
}

// Courier holds the values of CourierFlags.
type Courier struct {
	WorkSyncs, NamespaceSyncs, StatusSyncs, ClusterSyncs int

	Limits     kube.Limits
	BrakeShare float64
	BrakeFloor int
	// ProtectedKinds are written as Kind.group.
	ProtectedKinds []string
}
