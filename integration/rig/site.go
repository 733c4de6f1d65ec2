package rig

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A Site runs the services as separate processes, which reach the hub through a front.
type Site struct {
	*Front
	NATS   *NATS
	Prefix string
	tb     testing.TB
}

// NewSite starts no service.
func NewSite(tb testing.TB, front *Front, nats *NATS) *Site {
	tb.Helper()
	return &Site{Front: front, NATS: nats, Prefix: "swell", tb: tb}
}

// Flags say where the site's log is.
func (s *Site) Flags() []string { return []string{"--nats-url", s.NATS.URL, "--nats-prefix", s.Prefix} }

func (s *Site) start(name string, args ...string) *Process {
	s.tb.Helper()
	replicas := []string{"--nats-replicas", strconv.Itoa(len(s.NATS.Nodes))}
	return Start(s.tb, name, slices.Concat(s.Flags(), replicas, args)...)
}

// Bridge starts a bridge.
func (s *Site) Bridge(args ...string) *Process {
	s.tb.Helper()
	return s.start("swell-bridge", append(args, "--kubeconfig", s.Kubeconfig)...)
}

// Matcher starts a matcher with its indexes in dir.
func (s *Site) Matcher(dir string, args ...string) *Process {
	s.tb.Helper()
	return s.start("swell-matcher", append(args, "--data-dir", dir)...)
}

// Binder starts a binder.
func (s *Site) Binder(args ...string) *Process {
	s.tb.Helper()
	return s.start("swell-binder", append(args, "--kubeconfig", s.Kubeconfig)...)
}

// Courier starts a courier.
func (s *Site) Courier(args ...string) *Process {
	s.tb.Helper()
	return s.start("swell-courier", append(args, "--kubeconfig", s.Kubeconfig)...)
}

// Swell runs a command against the site that must succeed, and returns what it printed.
func (s *Site) Swell(args ...string) string {
	s.tb.Helper()
	return Swell(s.tb, append(args, s.Flags()...)...)
}

// Status returns what `swell status` says, with an error if it exits non-zero.
func (s *Site) Status() (gjson.Result, error) {
	s.tb.Helper()
	code, output := Run(s.tb, "swell", append(s.Flags(), "status", "-o", "json")...)
	if code != 0 {
		return gjson.Parse(output), fmt.Errorf("swell status: %s", output)
	}
	return gjson.Parse(output), nil
}

// Idle returns an error unless every partition has a matcher, has caught up and has nothing left to do.
func (s *Site) Idle() error {
	s.tb.Helper()
	status, err := s.Status()
	for _, p := range status.Get("partitions").Array() {
		if p.Get("backlog").Int() > 0 || p.Get("lag").Int() > 0 || p.Get("unready").Exists() {
			return fmt.Errorf("a partition is at work: %s", p.Get("@ugly"))
		}
	}
	return err
}

// Holding returns the names of the partitions whose lease a matcher has.
func (s *Site) Holding(matcher *Process) []string {
	s.tb.Helper()
	status, _ := s.Status() // It fails if a partition has no matcher, but still lists the others.
	var names []string
	for _, p := range status.Get("partitions").Array() {
		if strings.HasSuffix(p.Get("holder").Str, fmt.Sprint("/", matcher.PID())) {
			names = append(names, p.Get("name").Str)
		}
	}
	return names
}
