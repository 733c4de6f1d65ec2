package index

import (
	"bytes"
	"strings"

	"github.com/swell-io/swell/internal/model/object"
)

// Format is the version of the layout below and of the values in proto/swell/index and proto/swell/fleet.
const Format = 3

// A key is a table's letter and then parts, each closed by a zero byte. KIND is a group and a kind;
// KEY is a KIND, a namespace and a name.
const (
	tableMeta      table = 'm' // "format", "cursor", "catalog" or "health"
	tableProgress  table = 'k' // KIND: Progress
	tableRecord    table = 'o' // KEY: Record
	tableBody      table = 'b' // KEY: JSON
	tableWaiting   table = 'w' // KEY of a template without a claim
	tableLabel     table = 'l' // KIND, label, value, namespace, name: a standing
	tableClaim     table = 'c' // KEY of a policy, KEY of a template
	tableSelection table = 'p' // BUCKET, KEY of a policy, ""
	tableReference table = 'r' // KEY of an override policy or priority class, KEY of a policy
	tableBinding   table = 't' // KEY of a template, name of a binding
	tableNeed      table = 'n' // BUCKET, KEY of a binding, selector: Need
	tableAnswer    table = 'a' // KEY, operation: Answer
	tableFailure   table = 'f' // KEY: the Outcome that last failed
	tableHistory   table = 'h' // KEY, then eight bytes of log position
	tableDirty     table = 'd' // KEY
	tableSweep     table = 's' // a Range: where to go on
	tableTrouble   table = 'x' // KEY: Trouble
	tableHealth    table = 'H' // KEY: Health, unless it is healthy

	// These are kept only while Swell delivers.
	tableMember      table = 'e' // cluster: fleet.Member
	tableCopy        table = 'y' // KEY, cluster: fleet.Copy
	tableHolder      table = 'z' // cluster, KEY of a template that has a Copy
	tablePlaced      table = 'q' // cluster, KEY of a template, name of a binding
	tableLeaving     table = 'V' // the same, for a cluster in the binding's LeavingAnnotation
	tablePlacement   table = 'g' // hash of a placement, KEY of a template, name of a binding
	tableOverride    table = 'v' // BUCKET, KEY of an override policy, ""
	tablePending     table = 'u' // cluster, KEY of a template or a Cluster that has work for it
	tableHeld        table = 'j' // cluster, KEY of a template in any partition whose removal is held: a byte, the event.Hold
	tableTerminating table = 'T' // name of a namespace that is being deleted
	tableTimer       table = 'i' // KEY: when it is due
	tableDue         table = 'I' // when it is due, KEY
	tableCapacity    table = 'C' // cluster: event.Capacity
	tableReserved    table = 'R' // KEY of a template in any partition: fleet.Reservation
	tableNeedsRoom   table = 'W' // KEY of a template that waits for room
	tableGroup       table = 'G' // a namespace and a group of workloads, KEY of a template, name of a binding
	tableRunning     table = 'P' // cluster and namespace, KEY of a workload that has a copy there, name of a binding
	tableEvicting    table = 'L' // cluster and namespace, KEY of another template that is being evicted, name of a binding
	tableStaged      table = 'S' // KEY of a rollout, KEY of a template, name of a binding that names the rollout
	tableRevised     table = 'O' // KEY of a template, KEY of a rollout that has it in a revision in use
	tableSnapshot    table = 'N' // KEY of a rollout, KEY of a snapshot
	tableUnfinished  table = 'U' // a phase other than Complete, KEY of a rollout
)

type table byte

// A path is a key or a prefix of keys. Its methods may write to its spare capacity.
type path []byte

func (t table) path() path { return append(make(path, 0, 128), byte(t)) }

func (t table) kind(k object.Kind) path { return t.path().add(k.Group, k.Kind) }

func (t table) key(k object.Key) path { return t.path().key(k) }

func (p path) key(k object.Key) path { return p.add(k.Kind.Group, k.Kind.Kind, k.Namespace, k.Name) }

// within narrows p to a namespace, if one is given.
func (p path) within(namespace string) path {
	if namespace == "" {
		return p
	}
	return p.add(namespace)
}

// RBAC names may hold any byte, so the two lowest are escaped, in a way that keeps order.
var (
	escape   = strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")
	unescape = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")
)

func (p path) add(parts ...string) path {
	for _, part := range parts {
		if strings.IndexByte(part, 0) >= 0 || strings.IndexByte(part, 1) >= 0 {
			part = escape.Replace(part)
		}
		p = append(append(p, part...), 0)
	}
	return p
}

// next returns the lowest key above p.
func (p path) next() path { return append(bytes.Clone(p), 0) }

// parts undoes add for as many parts as two KEYs have. Those that a key lacks are empty.
func parts(encoded []byte) (all [8]string) {
	rest := string(encoded)
	escaped := strings.IndexByte(rest, 1) >= 0
	for i := 0; i < len(all) && rest != ""; i++ {
		if all[i], rest, _ = strings.Cut(rest, "\x00"); escaped {
			all[i] = unescape.Replace(all[i])
		}
	}
	return all
}

// keyAt reads the KEY that starts encoded.
func keyAt(encoded []byte) object.Key {
	p := parts(encoded)
	return object.Key{Kind: object.Kind{Group: p[0], Kind: p[1]}, Namespace: p[2], Name: p[3]}
}

// secondKey reads the second KEY of an entry that has two.
func secondKey(entry []byte) object.Key {
	p := parts(entry[1:])
	return object.Key{Kind: object.Kind{Group: p[4], Kind: p[5]}, Namespace: p[6], Name: p[7]}
}

// subject returns the object that an entry of a Range stands for.
func subject(entry []byte) object.Key {
	switch table(entry[0]) {
	case tableLabel:
		p := parts(entry[1:])
		return object.Key{Kind: object.Kind{Group: p[0], Kind: p[1]}, Namespace: p[4], Name: p[5]}
	case tableHolder, tablePlaced, tablePlacement, tablePending, tableHeld, tableDue, tableGroup, tableRunning,
		tableEvicting, tableUnfinished, tableLeaving:
		return keyAt(entry[1+bytes.IndexByte(entry, 0):])
	case tableClaim, tableStaged, tableRevised, tableSnapshot:
		return secondKey(entry)
	default:
		return keyAt(entry[1:])
	}
}
