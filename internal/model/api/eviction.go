package api

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The values of purgeMode.
const (
	PurgeDirectly   = "Directly"
	PurgeGracefully = "Gracefully"
	PurgeNever      = "Never"
)

// The reasons of an eviction. The first two are Karmada's.
const (
	EvictedByTaint   = "TaintUntolerated"
	EvictedUnhealthy = "ApplicationFailure"
	EvictedByDrain   = "Drain"
	// EvictedAlong is for a sound member that a placement gives up, since it cannot keep that one and replace another.
	EvictedAlong = "Displaced"
)

// Now stands for the time of a write, in a decision. The core reads no clock, so the binder replaces it.
const Now = "1970-01-01T00:00:01Z"

// NowTime returns Now, for a field that is a time.
func NowTime() *metav1.Time { return new(metav1.NewTime(time.Unix(1, 0).UTC())) }

// Written returns a stored time; zero if it is missing, or still stands for the time of a write.
func Written(t *metav1.Time) time.Time {
	if t == nil || t.Unix() <= 1 {
		return time.Time{}
	}
	return t.UTC()
}

// Earliest returns the first of some times. The zero time stands for never.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

// Evictions returns the binding's gracefulEvictionTasks. Its schema rules out any that cannot be read.
func (b *Binding) Evictions() (all []Eviction) {
	if b == nil || b.Spec.Evictions == nil || json.Unmarshal(b.Spec.Evictions, &all) != nil {
		return nil
	}
	return all
}

// Evicting returns the clusters that keep their copies until their evictions end.
func (b *Binding) Evicting() (clusters []TargetCluster) {
	for _, e := range b.Evictions() {
		if e.PurgeMode != PurgeDirectly {
			clusters = append(clusters, e.Target())
		}
	}
	return clusters
}

// Target returns the share that the cluster had.
func (e Eviction) Target() TargetCluster {
	t := TargetCluster{Name: e.FromCluster}
	if e.Replicas != nil {
		t.Replicas = *e.Replicas
	}
	return t
}
