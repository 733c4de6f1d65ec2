// Package pods knows the pods that descend from a member's copies: what is wrong with them, their Warning Events and
// their logs. A pod descends from a copy if its owner references lead there, or if it is the copy.
//
// A Tracker follows the pods' troubles, which the agent reports with each copy. It keeps nothing of a pod that is
// well, and makes no request for one.
//
// A Server answers users' requests for Events and logs by asking the member then. It keeps only the lines that wait
// for their reader, and reads no further until those are taken. Its limits keep it from delaying delivery.
//
// Both are for one session, and safe for concurrent use.
package pods

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/object"
)

// A Member is what this package needs of the agent.
type Member struct {
	Client *kube.Client
	// Namespaces, if any, are the only ones that the agent may read.
	Namespaces []string
	// Served returns the kinds that the member serves.
	Served func() kube.Served
	// CopyOf returns this hub's copy of a template, and the copy's UID; nil if the member has none.
	CopyOf func(template object.Key) (ref *object.Ref, uid string)
}

var (
	podCollection   = &object.Ref{Version: "v1", Kind: "Pod", Resource: "pods"}
	eventCollection = &object.Ref{Version: "v1", Kind: "Event", Resource: "events"}
)

// explain says what an operator can do if the member has refused a right, such as "get pods/log".
func explain(right string, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the member does not let Swell %s: give that right to Swell's user there (%w)", right, err)
	}
	return err
}

var errNoCopy = errors.New("it has no copy of the object")
