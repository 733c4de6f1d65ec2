package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/inspect"
)

// addCluster adds --cluster.
func (s *session) addCluster(into *string, usage string) {
	s.cmd.Flags().StringVar(into, "cluster", "", usage)
	s.completeFlag("cluster", s.complete(func(ctx context.Context, k kinds, _ []string, _ string) ([]string, error) {
		return s.names(ctx, k, api.Cluster.String(), "", "")
	}))
}

var errNoDelivery = errors.New("this Swell does not deliver, and so knows no members: that takes --deliver")

// checkDelivery refuses a question about members that a log cannot answer.
func (s *session) checkDelivery(ctx context.Context) error {
	e, err := s.log.LastCatalog(ctx)
	if err == nil && !e.GetCatalog().GetSettings().GetDeliver() {
		return errNoDelivery
	}
	return nil // Without a catalog, the question itself says what the log lacks.
}

// checkCluster tells a slip in a cluster's name from a member that has nothing.
func (s *session) checkCluster(ctx context.Context, client *inspect.Client, name string) error {
	if err := s.checkDelivery(ctx); err != nil {
		return err
	}
	l, err := client.List(ctx, inspect.Selection{Set: inspect.Clusters}, 0)
	names := describe(l.Items, 0, 0, func(i inspect.Item) string { return i.Object.Name })
	switch {
	case err != nil, slices.Contains(names, name):
		return nil //nolint:nilerr // A partition that does not answer proves no slip.
	case names == nil:
		return fmt.Errorf("there is no cluster %s: none has joined", name)
	}
	return fmt.Errorf("there is no cluster %s: the members are %s", name, some(names, 10))
}

// membersOf takes what each partition owes the members, and adds it up.
func membersOf(partitions []partitionStatus) (all []inspect.Debt) {
	at := map[string]int{}
	for _, p := range partitions {
		if p.Status == nil {
			continue
		}
		for _, d := range p.Members {
			if i, ok := at[d.Cluster]; ok {
				all[i].Owed, all[i].Held = all[i].Owed+d.Owed, all[i].Held+d.Held
			} else {
				at[d.Cluster], all = len(all), append(all, d)
			}
		}
		p.Members = nil
	}
	return all
}

func (c *statusCommand) printMembers(members []inspect.Debt) error {
	if members == nil {
		return nil
	}
	w := columns(c.out)
	printf(w, "\nMEMBER\tSTATE\tOWED\tHELD\tPROBLEM\n")
	var braked []string
	for _, m := range members {
		owed, held := "-", "-" // Work is decided only for a member that is ready.
		if m.State == inspect.Ready {
			owed, held = number(&m.Owed), number(&m.Held)
		}
		printf(w, "%s\t%s\t%s\t%s\t%s\n", m.Cluster, m.State, owed, held, cmp.Or(m.Problem, none))
		if m.Held > 0 {
			braked = append(braked, m.Cluster)
		}
	}
	err := w.Flush()
	if braked != nil {
		c.printf("\nThe brake holds removals in %s. See them with `swell get work -A --state held`; `swell approve` lets them through.\n", some(braked, c.limit))
	}
	return err
}
