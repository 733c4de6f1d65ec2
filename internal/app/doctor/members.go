package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
)

// A member is the state of the checks of one member.
type member struct {
	*Part
	cluster *api.Member
	// placed are the kinds that bindings put there.
	placed placedKinds
	// rejoin is the remedy for any fault of its credentials.
	rejoin string
}

// memberTimeout is how long a member may take to answer at all.
const memberTimeout = 10 * time.Second

func (h *hub) checkMembers(ctx context.Context, warnBefore time.Duration) []*Part {
	clusters, err := h.registry.List(ctx)
	if err != nil {
		h.failed("members", err)
		return nil
	}
	if len(clusters) == 0 {
		h.add(Warning, "members", "no cluster has joined", "run `swell join`")
		return nil
	}
	placed, err := h.placements(ctx)
	h.failed("rights", err)
	var parts []*Part
	var group errgroup.Group
	group.SetLimit(16)
	for _, cluster := range clusters {
		m := &member{
			Part: &Part{Name: "member/" + cluster.Name}, cluster: cluster, placed: placed[cluster.Name],
			rejoin: "run `swell join " + cluster.Name + "` again with new credentials: " +
				"`swell join --help` shows how to make a token that does not end",
		}
		parts = append(parts, m.Part)
		group.Go(func() error {
			m.checkStatus()
			if !cluster.Pulled() {
				m.checkAccess(ctx, h.registry, warnBefore)
			}
			return nil
		})
	}
	_ = group.Wait() // Each member records its own failures.
	return parts
}

// checkStatus reports what the member's courier last wrote.
func (m *member) checkStatus() {
	name := m.cluster.Name
	switch ready := meta.FindStatusCondition(m.cluster.Status.Conditions, api.ClusterReady); {
	case ready == nil:
		m.add(Error, "ready", "no courier has reported on it", "start `swell up --deliver`, or swell-courier")
	case ready.Status == metav1.ConditionTrue:
	case m.cluster.Pulled():
		m.add(Error, "ready", "it is not ready: "+ready.Message, agentRemedy(m.cluster))
	case ready.Reason == transport.ReasonCredentials:
		m.add(Error, "ready", "it is not ready: "+ready.Message, m.rejoin)
	default:
		m.add(Error, "ready", "it is not ready: "+ready.Message,
			"check that the couriers reach "+m.cluster.Spec.APIEndpoint+"; if it is gone, run `swell unjoin "+name+"`")
	}
	if held := membership.Held(m.cluster); held != "" {
		m.add(Warning, "removals", "removals are held: "+held,
			"see `swell approve "+name+" --dry-run`, and then approve them or undo their cause")
	}
	if m.cluster.Spec.InsecureSkipTLSVerification {
		m.add(Warning, "tls", "its certificate is not verified, so its credentials could go to another server",
			"join it again with a kubeconfig that has certificate-authority-data")
	}
}

func agentRemedy(cluster *api.Member) string {
	if keys, _ := cluster.AgentKeys(); keys.Key == "" && time.Now().After(keys.Expires) {
		return "its token has expired: run `swell join " + cluster.Name + " --pull` for a new one"
	}
	return "check that swell-agent runs in the member, and read its log"
}

// checkAccess tries the stored credentials from this machine.
func (m *member) checkAccess(ctx context.Context, registry *membership.Registry, warnBefore time.Duration) {
	access, err := registry.AccessTo(ctx, m.cluster)
	if errors.Is(err, kube.ErrAbsent) || m.cluster.Spec.SecretRef == nil {
		m.add(Error, "credentials", fmt.Sprint("it has no credentials: ", err), m.rejoin)
		return
	} else if err != nil {
		m.failed("credentials", err)
		return
	}
	m.checkEnd("credentials", "its credentials", access.Expiry(), warnBefore, m.rejoin)
	m.checkEnd("certificate", "its certificate authority", access.AuthorityExpiry(), warnBefore,
		"renew it in the member, and join again with the new kubeconfig")
	if access.Endpoint == "" {
		m.add(Error, "reachable", "the Cluster has no spec.apiEndpoint", m.rejoin)
		return
	}
	client, err := kube.New(access.Config(), kube.Limits{})
	if err != nil { // The error of a certificate's parser may quote it.
		m.add(Error, "credentials", "its Secret's caBundle, tls.crt or tls.key is not valid", m.rejoin)
		return
	}
	asking, cancel := context.WithTimeout(ctx, memberTimeout)
	defer cancel()
	switch id, err := client.ID(asking); {
	case apierrors.IsUnauthorized(err):
		m.add(Error, "credentials", "it refuses its credentials", m.rejoin)
	case err != nil:
		m.add(Unchecked, "reachable", fmt.Sprint("its rights were not checked, as this machine cannot reach it: ", err),
			"run `swell doctor` where the couriers run")
	case id == "":
		m.add(Error, "rights", "its credentials may not get the namespace kube-system", "grant that in the member")
	case m.cluster.Spec.ID != "" && id != m.cluster.Spec.ID:
		m.add(Error, "identity", "another cluster than the one that joined answers at "+access.Endpoint,
			"if it replaces that one, run `swell unjoin "+m.cluster.Name+"` and join it")
	default:
		m.failed("rights", m.checkRights(ctx, access.Config()))
	}
}
