package install

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/swell-io/swell/internal/model/api"
)

var (
	//go:embed roles.yaml
	roles string
	//go:embed console.yaml
	console string
)

// RoleRefused says that the user lacks the right to create a role, or one of the rights that it grants.
const RoleRefused Action = "skipped (this user may not write it)"

// isSwells tells Swell's roles from a user's own of the same name.
func isSwells(o *unstructured.Unstructured) bool {
	return o.GetLabels()["app.kubernetes.io/name"] == "swell"
}

// Roles creates or upgrades the ClusterRoles for users. It is for a hub whose CRDs are Swell's: on Karmada's it would
// give users rights that its administrator has not granted.
func Roles(ctx context.Context, config *rest.Config) (results []Result, err error) {
	all, err := manifests(config, roles)
	if err != nil {
		return nil, err
	}
	for _, m := range all {
		action := Kept
		if before := m.get(ctx); before == nil || isSwells(before) {
			action, err = m.apply(ctx, before)
		}
		if apierrors.IsForbidden(err) {
			action, err = RoleRefused, nil
		} else if err != nil {
			return results, fmt.Errorf("installing %s: %w", m.title(), err)
		}
		results = append(results, Result{m.title(), action})
	}
	return results, nil
}

// A Console says where commands find the console.
type Console struct {
	url string
	ca  []byte
}

// NewConsole checks a console's URL, and reads the authority of its certificate from caFile unless that is "".
func NewConsole(address, caFile string) (*Console, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" ||
		strings.ContainsAny(address, "?#") {
		return nil, errors.New("--console-url: write it as https://HOST[:PORT], without a user, a path or a query")
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address, which is not on loopback.
	local := ip.IsLoopback() || u.Hostname() == "localhost"
	if u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return nil, errors.New("--console-url must begin with https://, since commands send credentials there. " +
			"Only a loopback address may have http://")
	}
	c := &Console{url: strings.TrimRight(u.String(), "/")}
	if caFile == "" {
		return c, nil
	}
	// Every user may read the result, so whatever else the file has, such as a private key, is left out.
	certificates, err := cert.CertsFromFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("--console-ca: %w", err)
	}
	c.ca, err = cert.EncodeCertificates(certificates...)
	return c, err
}

// Publish writes api.ConsoleLocation, and lets every authenticated user read it.
func (c *Console) Publish(ctx context.Context, config *rest.Config) (results []Result, err error) {
	all, err := manifests(config, console)
	if err != nil {
		return nil, err
	}
	data := map[string]string{api.ConsoleURLKey: c.url}
	if c.ca != nil {
		data[api.ConsoleCAKey] = string(c.ca)
	}
	if err := unstructured.SetNestedStringMap(all[0].Object, data, "data"); err != nil {
		return nil, err
	}
	for _, m := range all {
		action, err := m.apply(ctx, m.get(ctx))
		if err != nil {
			return results, fmt.Errorf("installing %s in %s: %w", m.title(), m.GetNamespace(), err)
		}
		results = append(results, Result{m.title(), action})
	}
	return results, nil
}

// RemoveAccess deletes what Roles and Publish made, and returns the names of those objects. It goes on past one that
// fails. With dryRun it deletes nothing.
func RemoveAccess(ctx context.Context, config *rest.Config, dryRun bool) (deleted []string, err error) {
	all, err := manifests(config, roles, console)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, m := range all {
		o, err := m.hub.Get(ctx, m.GetName(), metav1.GetOptions{})
		if err == nil && !isSwells(o) {
			continue
		}
		if err == nil && !dryRun {
			err = m.hub.Delete(ctx, m.GetName(), *metav1.NewPreconditionDeleteOptions(string(o.GetUID())))
		}
		if err == nil {
			deleted = append(deleted, m.title())
		} else if !apierrors.IsNotFound(err) {
			failures = append(failures, fmt.Errorf("%s: %w", m.title(), err))
		}
	}
	return deleted, errors.Join(failures...)
}
