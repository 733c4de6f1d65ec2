# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: workloadrebalancers.apps.karmada.io
spec:
  group: apps.karmada.io
  names:
    categories:
    - karmada-io
    kind: WorkloadRebalancer
    listKind: WorkloadRebalancerList
    plural: workloadrebalancers
    singular: workloadrebalancer
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.finishTime
      name: Finished
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: WorkloadRebalancer has workloads placed afresh, as if they were
          new.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: RebalancerSpec names the workloads to place afresh.
            properties:
              ttlSecondsAfterFinished:
                description: TTLSecondsAfterFinished is how long the rebalancer is
                  kept once it has finished. Without it, it stays.
                format: int32
                minimum: 0
                type: integer
              workloads:
                description: Workloads lists their templates.
                items:
                  description: Workload names a template.
                  properties:
                    apiVersion:
                      description: APIVersion is its group and version, such as apps/v1.
                      type: string
                    kind:
                      description: Kind is its kind.
                      type: string
                    name:
                      description: Name is its name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                maxItems: 2000
                minItems: 1
                type: array
            required:
            - workloads
            type: object
          status:
            description: RebalancerStatus says which workloads were asked to be placed
              afresh. Their bindings say what came of that.
            properties:
              finishTime:
                description: FinishTime is when every workload had a result.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that the status
                  is about.
                format: int64
                type: integer
              observedWorkloads:
                description: ObservedWorkloads has an entry for each workload of the
                  spec, and for each earlier one that succeeded.
                items:
                  description: ObservedWorkload is the result for one workload.
                  properties:
                    reason:
                      description: Reason is ReferencedBindingNotFound for a workload
                        without a binding.
                      type: string
                    result:
                      description: Result is Successful or Failed.
                      type: string
                    workload:
                      description: Workload is as in the spec.
                      properties:
                        apiVersion:
                          description: APIVersion is its group and version, such as
                            apps/v1.
                          type: string
                        kind:
                          description: Kind is its kind.
                          type: string
                        name:
                          description: Name is its name.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-scoped object.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                  required:
                  - workload
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
