package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query/inspect"
)

var errNoDelivery = errors.New("this Swell does not deliver, and so knows no members: that takes --deliver")

// checkDelivery refuses a question about members if Swell does not deliver.
func (c *call) checkDelivery(ctx context.Context) error {
	e, err := c.log.LastCatalog(ctx)
	if err == nil && !e.GetCatalog().GetSettings().GetDeliver() {
		return errNoDelivery
	}
	return nil // Without a catalog, the answer itself says what the log lacks.
}

// checkCluster returns an error if no member has that name, so that a typo does not look like an empty member.
func (c *call) checkCluster(ctx context.Context, client *inspect.Client, name string) error {
	if err := c.checkDelivery(ctx); err != nil {
		return err
	}
	if !c.access.allows(ctx, Access{Verb: List, Kind: api.Cluster}) {
		return nil
	}
	list, err := client.List(ctx, inspect.Selection{Set: inspect.Clusters}, 0)
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Object.Name)
	}
	switch {
	case err != nil, slices.Contains(names, name):
		return nil //nolint:nilerr // If a partition does not answer, the name may well be right.
	case names == nil:
		return fmt.Errorf("there is no cluster %s: none has joined", name)
	}
	const mostNamed = 10
	members := strings.Join(names[:min(len(names), mostNamed)], ", ")
	if len(names) > mostNamed {
		members += fmt.Sprintf(" and %d more", len(names)-mostNamed)
	}
	return fmt.Errorf("there is no cluster %s: the members are %s", name, members)
}
