# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: clustertemplatesnapshots.swell.io
spec:
  group: swell.io
  names:
    kind: ClusterTemplateSnapshot
    listKind: ClusterTemplateSnapshotList
    plural: clustertemplatesnapshots
    singular: clustertemplatesnapshot
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.name
      name: Template
      type: string
    - jsonPath: .spec.rollout
      name: Rollout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterTemplateSnapshot is a TemplateSnapshot of a cluster-scoped
          template.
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
            description: SnapshotSpec is one template and its override policies, as
              they were. It is never changed.
            properties:
              format:
                format: int32
                type: integer
              overrides:
                items:
                  description: A StoredObject is an object as the log had it.
                  properties:
                    digest:
                      type: string
                    generation:
                      format: int64
                      type: integer
                    name:
                      description: An ObjectName is KIND.GROUP/NAME, of a template
                        in the rollout's namespace.
                      type: string
                    object:
                      description: Object is missing for a large one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    options:
                      additionalProperties:
                        type: string
                      description: Options are the template's annotations that say
                        how its copies are written.
                      type: object
                    uid:
                      type: string
                  required:
                  - digest
                  - name
                  - uid
                  type: object
                type: array
              rollout:
                description: Rollout names the rollout that it is for.
                type: string
              secret:
                description: Secret names the Secret that has them whole. It is set
                  where they have content that must stay out of the log.
                type: string
              template:
                description: A StoredObject is an object as the log had it.
                properties:
                  digest:
                    type: string
                  generation:
                    format: int64
                    type: integer
                  name:
                    description: An ObjectName is KIND.GROUP/NAME, of a template in
                      the rollout's namespace.
                    type: string
                  object:
                    description: Object is missing for a large one.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  options:
                    additionalProperties:
                      type: string
                    description: Options are the template's annotations that say how
                      its copies are written.
                    type: object
                  uid:
                    type: string
                required:
                - digest
                - name
                - uid
                type: object
            required:
            - format
            - rollout
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
