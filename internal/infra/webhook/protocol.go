package webhook

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/model/api"
)

const version = "v1alpha1"

// envelope is a ResourceInterpreterContext.
type envelope struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Request    *request        `json:"request,omitempty"`
	Response   json.RawMessage `json:"response,omitempty"`
}

type request struct {
	UID       types.UID               `json:"uid"`
	Kind      metav1.GroupVersionKind `json:"kind"`
	Name      string                  `json:"name"`
	Namespace string                  `json:"namespace,omitempty"`
	Operation api.Operation           `json:"operation"`
	Object    json.RawMessage         `json:"object"`
	// Replicas is for ReviseReplica, but Karmada always sends it and a webhook may count on that.
	Replicas int32           `json:"replicas"`
	Observed json.RawMessage `json:"observedObject,omitempty"`
	Statuses json.RawMessage `json:"aggregatedStatus,omitempty"`
}

// outcome is the part of a response that is the same for every operation.
type outcome struct {
	UID        types.UID `json:"uid"`
	Successful bool      `json:"successful"`
	Status     *struct {
		Message string `json:"message"`
		Code    int32  `json:"code"`
	} `json:"status"`
}

// encodeRequest fills in what a request's object says of itself.
func encodeRequest(r *request) ([]byte, error) {
	var meta metav1.PartialObjectMetadata
	if err := json.Unmarshal(r.Object, &meta); err != nil {
		return nil, fmt.Errorf("cannot read the object: %w", err)
	}
	r.Kind, r.Name, r.Namespace = metav1.GroupVersionKind(meta.GroupVersionKind()), meta.Name, meta.Namespace
	return json.Marshal(envelope{
		APIVersion: api.WebhookConfiguration.Group + "/" + version, Kind: "ResourceInterpreterContext", Request: r,
	})
}

// accepted returns the response in body, if it reports success for this request.
func accepted(uid types.UID, body []byte) ([]byte, error) {
	var (
		e envelope
		o *outcome
	)
	err := json.Unmarshal(body, &e)
	if err == nil && len(e.Response) > 0 {
		err = json.Unmarshal(e.Response, &o)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the answer is not a ResourceInterpreterContext: %w", err)
	case o == nil:
		return nil, errors.New("the answer has no response")
	case o.UID != uid:
		// Naming the UIDs would make every retry look like a new failure.
		return nil, errors.New("the answer's response.uid is not the request's")
	case o.Successful:
		return e.Response, nil
	case o.Status == nil:
		return nil, errors.New("it reports a failure, and gives no status")
	}
	return nil, fmt.Errorf("it reports a failure with code %d: %s", o.Status.Code, excerpt(o.Status.Message))
}
