package status

import (
	"math/big"
)

// progress has the counts of a workload's members.
type progress struct {
	// wanted is the template's own number of replicas.
	wanted  int64
	members []counts
	// done says that every member has finished the rollout.
	done bool
	// outdated says of each member that it has not seen the current template, so that none of its pods is updated.
	outdated []bool
}

// add takes a member's counts. One that has not reported its replicas should have its share, or all of them.
func (p *progress) add(m Member, c counts) {
	switch {
	case m.Replicas != nil:
	case m.Share != nil:
		c[desired] = int64(*m.Share)
	default:
		c[desired] = p.wanted
	}
	p.members, p.outdated = append(p.members, c), append(p.outdated, !m.current())
}

func (p progress) total(name string) (n int64) {
	for _, c := range p.members {
		n += c[name]
	}
	return n
}

// scaled returns the template's replicas, times the part of all desired pods that a counter covers. It rounds down,
// and a member's spare pods do not make up for another's missing ones. So it is the whole only if it is in each member.
func (p progress) scaled(name string) int64 {
	var have int64
	for i, c := range p.members {
		if name != updated || !p.outdated[i] {
			have += min(c[name], c[desired])
		}
	}
	switch all := p.total(desired); {
	case all > 0:
		return mulDiv(p.wanted, have, all)
	case p.done:
		return p.wanted // Overrides or autoscalers want no pod in any member, and there is none.
	}
	return 0
}

// scaledReplicas is like scaled, but also shows the pods that members have beyond their replicas, as during a surge.
// Those round up, so that the last one is still waited for.
func (p progress) scaledReplicas() int64 {
	var spare int64
	for _, c := range p.members {
		spare += max(c[replicas]-c[desired], 0)
	}
	if spare == 0 {
		return p.scaled(replicas)
	}
	all := max(p.total(desired), spare)
	return p.scaled(replicas) + max(mulDiv(p.wanted, spare, all), 1)
}

// scaledCounts gives the replicas and these further counters.
func (p progress) scaledCounts(names ...string) counts {
	c := counts{replicas: p.scaledReplicas()}
	for _, name := range names {
		c[name] = p.scaled(name)
	}
	return c
}

// mulDiv returns a*b/c, rounded down. The product of two counts may not fit in 64 bits.
func mulDiv(a, b, c int64) int64 {
	product := new(big.Int).Mul(big.NewInt(a), big.NewInt(b))
	return product.Quo(product, big.NewInt(c)).Int64()
}
