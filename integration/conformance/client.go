package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

var errNotServed = errors.New("the hub does not serve this kind")

// A client addresses objects of any kind by their apiVersion and kind.
type client struct {
	rest      rest.Interface
	skeletons skeletons
	resources sync.Map // From apiVersion and kind to metav1.APIResource.
}

func newClient(config *rest.Config, bones skeletons) (*client, error) {
	config = dynamic.ConfigFor(config)
	config.WarningHandler = rest.NoWarnings{}
	hub, err := rest.UnversionedRESTClientFor(config)
	return &client{rest: hub, skeletons: bones}, err
}

func (c *client) do(ctx context.Context, method, path string, body object) ([]byte, error) {
	request := c.rest.Verb(method).AbsPath(path).SetHeader("Accept", "application/json, */*")
	if method == http.MethodPatch {
		request.SetHeader("Content-Type", "application/merge-patch+json")
	} else {
		request.SetHeader("Content-Type", "application/json")
	}
	if body != nil {
		request.Body(encode(body))
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return result.Raw()
}

// collection returns the path of the objects of o's kind in namespace, or in all if that is empty.
func (c *client) collection(ctx context.Context, o object, namespace string) (string, error) {
	version, kind := text(o, "apiVersion"), text(o, "kind")
	path := "/apis/" + version
	if version == "v1" {
		path = "/api/v1"
	}
	known, _ := c.resources.Load(version + kind)
	resource, ok := known.(metav1.APIResource)
	if !ok {
		var served metav1.APIResourceList
		reply, err := c.do(ctx, http.MethodGet, path, nil)
		if err == nil {
			err = json.Unmarshal(reply, &served)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
		i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
			return r.Kind == kind && !strings.Contains(r.Name, "/")
		})
		if i < 0 {
			return "", fmt.Errorf("%s %s: %w", version, kind, errNotServed)
		}
		resource = served.APIResources[i]
		c.resources.Store(version+kind, resource)
	}
	if resource.Namespaced && namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + resource.Name, nil
}

// send addresses the object that o names. The suffix selects a subresource.
func (c *client) send(ctx context.Context, method string, o object, suffix string, body object) (object, error) {
	path, err := c.collection(ctx, o, text(o, "metadata", "namespace"))
	if err != nil {
		return nil, err
	}
	if method != http.MethodPost {
		path += "/" + text(o, "metadata", "name") + suffix
	}
	reply, err := c.do(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	var result object
	err = json.Unmarshal(reply, &result)
	return result, err
}

func (c *client) list(ctx context.Context, like object, namespace string) ([]object, error) {
	path, err := c.collection(ctx, like, namespace)
	if err != nil {
		return nil, err
	}
	reply, err := c.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []object `json:"items"`
	}
	err = json.Unmarshal(reply, &list)
	for _, o := range list.Items {
		o["apiVersion"], o["kind"] = like["apiVersion"], like["kind"]
	}
	return list.Items, err
}

var (
	writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*\bresource="([^"]*)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`)
	// The API server writes these by itself, but for events, which an engine may send late.
	uncounted = []string{"events", "leases", "flowschemas", "prioritylevelconfigurations", "servicecidrs", "ipaddresses"}
)

// writes returns the number of write requests that the hub has answered, by its own count.
func (c *client) writes(ctx context.Context) (float64, error) {
	metrics, err := c.do(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	total := 0.0
	for _, match := range writeCounter.FindAllStringSubmatch(string(metrics), -1) {
		n, err := strconv.ParseFloat(match[2], 64)
		if err != nil {
			return 0, err
		}
		if !slices.Contains(uncounted, match[1]) {
			total += n
		}
	}
	if total == 0 {
		return 0, errors.New("the hub's metrics count no write, not even the runner's own")
	}
	return total, nil
}
