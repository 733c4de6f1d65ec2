# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: clusterenvelopes.swell.io
spec:
  group: swell.io
  names:
    kind: ClusterEnvelope
    listKind: ClusterEnvelopeList
    plural: clusterenvelopes
    singular: clusterenvelope
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.object.kind
      name: Object-Kind
      type: string
    - jsonPath: .spec.object.metadata.name
      name: Object-Name
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterEnvelope holds a cluster-scoped object that is delivered
          to members and has no effect at the hub.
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
            description: EnvelopeSpec holds the object that members get.
            properties:
              object:
                description: |-
                  Object is one whole object, which may be neither a Secret nor an envelope. Its API group, kind and name cannot be
                  changed. In an Envelope it is in the Envelope's namespace, and in a ClusterEnvelope it is cluster-scoped.
                properties:
                  apiVersion:
                    maxLength: 317
                    minLength: 1
                    type: string
                  kind:
                    maxLength: 63
                    minLength: 1
                    type: string
                  metadata:
                    properties:
                      generateName:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      name:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      namespace:
                        maxLength: 63
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - apiVersion
                - kind
                - metadata
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: 'a Secret cannot be wrapped, since an envelope''s content
                    is logged: propagate it as it is'
                  rule: '!(!(self.apiVersion.contains(''/'') ? self.apiVersion.split(''/'')[0]
                    : '''').contains(''.'') && self.kind.lowerAscii() == ''secret'')'
                - message: an envelope holds one object, and no list
                  rule: '!(!(self.apiVersion.contains(''/'') ? self.apiVersion.split(''/'')[0]
                    : '''').contains(''.'') && self.kind.lowerAscii().endsWith(''list''))'
                - message: an envelope cannot hold another envelope
                  rule: '(self.apiVersion.contains(''/'') ? self.apiVersion.split(''/'')[0]
                    : '''') != ''swell.io'''
                - message: 'the object''s API group, kind and name cannot be changed:
                    make another envelope'
                  rule: '(self.apiVersion.contains(''/'') ? self.apiVersion.split(''/'')[0]
                    : '''') == (oldSelf.apiVersion.contains(''/'') ? oldSelf.apiVersion.split(''/'')[0]
                    : '''') && self.kind == oldSelf.kind && self.metadata.name ==
                    oldSelf.metadata.name'
                - message: 'a ClusterEnvelope holds a cluster-scoped object: put one
                    with a namespace in an Envelope'
                  rule: '!has(self.metadata.__namespace__)'
            required:
            - object
            type: object
          status:
            description: Status is that of the object's copies in the members.
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
