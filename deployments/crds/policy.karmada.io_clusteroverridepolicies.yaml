# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: clusteroverridepolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterOverridePolicy
    listKind: ClusterOverridePolicyList
    plural: clusteroverridepolicies
    shortNames:
    - cop
    singular: clusteroverridepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resourceSelectors[0].kind
      name: First-Kind
      type: string
    - jsonPath: .spec.resourceSelectors[0].name
      name: First-Name
      type: string
    - jsonPath: .spec.overrideRules[0].targetCluster.clusterNames
      name: First-Rule-Clusters
      type: string
    - jsonPath: .spec.overrideRules[0].targetCluster.labelSelector.matchLabels
      name: First-Rule-Labels
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.resourceSelectors
      name: Selectors
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterOverridePolicy changes templates of any scope on their
          way to some clusters.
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
            description: OverrideSpec says how templates are changed on their way
              to some clusters.
            properties:
              excludedResources:
                description: ExcludedResources lists objects that the policy does
                  not change, whatever its selectors say.
                items:
                  description: ExcludedResource matches the objects that meet all
                    of its fields.
                  minProperties: 1
                  properties:
                    apiVersion:
                      description: APIVersion gives a group, as in apps/v1 or "apps/*".
                        The version does not count.
                      type: string
                    kind:
                      description: Kind is spelt as in the objects themselves, such
                        as Deployment.
                      type: string
                    labelSelector:
                      description: LabelSelector matches objects by their labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values, and Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a valid label key
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Name is a name, or a pattern such as "*-test".
                      type: string
                    namespace:
                      description: Namespace is a name, or a pattern such as "team-*".
                      type: string
                  type: object
                maxItems: 256
                type: array
              overrideRules:
                description: OverrideRules lists the changes, which are made in order.
                items:
                  description: OverrideRule is the changes for some clusters.
                  properties:
                    overriders:
                      description: Overriders holds the changes.
                      properties:
                        annotationsOverrider:
                          description: AnnotationsOverrider changes the object's annotations.
                          items:
                            description: MapOverride changes labels or annotations.
                            properties:
                              operator:
                                description: Operator says what happens to the entries.
                                  Only add creates any.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                description: Value holds the entries.
                                maxProperties: 32
                                type: object
                                x-kubernetes-validations:
                                - message: each key must be a valid annotation key
                                  rule: self.all(key, key.matches('(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                            required:
                            - operator
                            - value
                            type: object
                          maxItems: 20
                          type: array
                        argsOverrider:
                          description: ArgsOverrider changes containers' arguments.
                          items:
                            description: WordsOverride changes a container's command
                              or arguments.
                            properties:
                              containerName:
                                description: ContainerName is the container's name.
                                type: string
                              operator:
                                description: Operator says whether the words are appended
                                  or dropped.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                description: Value holds the words.
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        commandOverrider:
                          description: CommandOverrider changes containers' commands.
                          items:
                            description: WordsOverride changes a container's command
                              or arguments.
                            properties:
                              containerName:
                                description: ContainerName is the container's name.
                                type: string
                              operator:
                                description: Operator says whether the words are appended
                                  or dropped.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                description: Value holds the words.
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        fieldOverrider:
                          description: FieldOverrider changes JSON or YAML documents
                            that are held in string fields.
                          items:
                            description: FieldOverride patches a document that is
                              held in a string field.
                            properties:
                              fieldPath:
                                description: FieldPath is a JSON pointer to the field.
                                pattern: ^(/|$)
                                type: string
                              json:
                                description: JSON holds the operations for a JSON
                                  document.
                                items:
                                  anyOf:
                                  - properties:
                                      operator:
                                        enum:
                                        - add
                                        - replace
                                    required:
                                    - value
                                  - not:
                                      required:
                                      - value
                                    properties:
                                      operator:
                                        enum:
                                        - remove
                                  description: DocumentPatch is one operation on a
                                    document within a field.
                                  properties:
                                    operator:
                                      description: Operator is the operation.
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: SubPath is a JSON pointer into
                                        the document.
                                      pattern: ^(/|$)
                                      type: string
                                    value:
                                      description: Value is needed to add or replace,
                                        and not allowed to remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - operator
                                  - subPath
                                  type: object
                                type: array
                              yaml:
                                description: YAML holds the operations for a YAML
                                  document.
                                items:
                                  anyOf:
                                  - properties:
                                      operator:
                                        enum:
                                        - add
                                        - replace
                                    required:
                                    - value
                                  - not:
                                      required:
                                      - value
                                    properties:
                                      operator:
                                        enum:
                                        - remove
                                  description: DocumentPatch is one operation on a
                                    document within a field.
                                  properties:
                                    operator:
                                      description: Operator is the operation.
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: SubPath is a JSON pointer into
                                        the document.
                                      pattern: ^(/|$)
                                      type: string
                                    value:
                                      description: Value is needed to add or replace,
                                        and not allowed to remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - operator
                                  - subPath
                                  type: object
                                type: array
                            required:
                            - fieldPath
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of json and yaml
                              rule: (has(self.json) && size(self.json) > 0) != (has(self.yaml)
                                && size(self.yaml) > 0)
                          maxItems: 256
                          type: array
                        imageOverrider:
                          description: ImageOverrider changes parts of image references.
                          items:
                            description: ImageOverride changes one part of image references.
                            properties:
                              component:
                                description: Component is the part.
                                enum:
                                - Registry
                                - Repository
                                - Tag
                                type: string
                              operator:
                                description: Operator says what happens to it.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              predicate:
                                description: Predicate points at one image. Without
                                  it, every container's image changes.
                                properties:
                                  path:
                                    description: Path is a JSON pointer into the object.
                                    pattern: ^(/|$)
                                    type: string
                                required:
                                - path
                                type: object
                              value:
                                description: Value is what is appended or put in its
                                  place.
                                type: string
                            required:
                            - component
                            - operator
                            type: object
                          type: array
                        labelsOverrider:
                          description: LabelsOverrider changes the object's labels.
                          items:
                            description: MapOverride changes labels or annotations.
                            properties:
                              operator:
                                description: Operator says what happens to the entries.
                                  Only add creates any.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$|^([-A-Za-z0-9_.]*[$][{][^}]+[}])+[-A-Za-z0-9_.]*$
                                  type: string
                                description: Value holds the entries.
                                maxProperties: 32
                                type: object
                                x-kubernetes-validations:
                                - message: each key must be a valid label key
                                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                            required:
                            - operator
                            - value
                            type: object
                          maxItems: 20
                          type: array
                        plaintext:
                          description: Plaintext holds JSON patch operations on the
                            whole object.
                          items:
                            description: PatchOverride is one operation on the object.
                            properties:
                              operator:
                                description: Operator is the operation.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              path:
                                description: Path is a JSON pointer into the object.
                                type: string
                              value:
                                description: Value is what is added or put in place.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - operator
                            - path
                            type: object
                          type: array
                      type: object
                    targetCluster:
                      description: TargetCluster selects the clusters. Without it
                        the rule applies to all.
                      properties:
                        clusterNames:
                          description: ClusterNames lists the only clusters that may
                            be chosen.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Exclude lists clusters that are never chosen.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: FieldSelector selects clusters by provider,
                            region or zone.
                          properties:
                            matchExpressions:
                              description: MatchExpressions must all hold.
                              items:
                                description: FieldRequirement compares one field of
                                  a cluster with a list.
                                properties:
                                  key:
                                    description: Key is the field.
                                    enum:
                                    - provider
                                    - region
                                    - zone
                                    type: string
                                  operator:
                                    description: Operator says whether the field must
                                      be among the values or must not.
                                    enum:
                                    - In
                                    - NotIn
                                    type: string
                                  values:
                                    description: Values is the list.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: LabelSelector selects clusters by their labels.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values, and Exists and
                                    DoesNotExist take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              maxProperties: 32
                              type: object
                              x-kubernetes-validations:
                              - message: each key must be a valid label key
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - overriders
                  type: object
                maxItems: 256
                type: array
              overriders:
                description: Overriders is the older spelling of a single rule's overriders.
                properties:
                  annotationsOverrider:
                    description: AnnotationsOverrider changes the object's annotations.
                    items:
                      description: MapOverride changes labels or annotations.
                      properties:
                        operator:
                          description: Operator says what happens to the entries.
                            Only add creates any.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          description: Value holds the entries.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a valid annotation key
                            rule: self.all(key, key.matches('(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      required:
                      - operator
                      - value
                      type: object
                    maxItems: 20
                    type: array
                  argsOverrider:
                    description: ArgsOverrider changes containers' arguments.
                    items:
                      description: WordsOverride changes a container's command or
                        arguments.
                      properties:
                        containerName:
                          description: ContainerName is the container's name.
                          type: string
                        operator:
                          description: Operator says whether the words are appended
                            or dropped.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          description: Value holds the words.
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  commandOverrider:
                    description: CommandOverrider changes containers' commands.
                    items:
                      description: WordsOverride changes a container's command or
                        arguments.
                      properties:
                        containerName:
                          description: ContainerName is the container's name.
                          type: string
                        operator:
                          description: Operator says whether the words are appended
                            or dropped.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          description: Value holds the words.
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  fieldOverrider:
                    description: FieldOverrider changes JSON or YAML documents that
                      are held in string fields.
                    items:
                      description: FieldOverride patches a document that is held in
                        a string field.
                      properties:
                        fieldPath:
                          description: FieldPath is a JSON pointer to the field.
                          pattern: ^(/|$)
                          type: string
                        json:
                          description: JSON holds the operations for a JSON document.
                          items:
                            anyOf:
                            - properties:
                                operator:
                                  enum:
                                  - add
                                  - replace
                              required:
                              - value
                            - not:
                                required:
                                - value
                              properties:
                                operator:
                                  enum:
                                  - remove
                            description: DocumentPatch is one operation on a document
                              within a field.
                            properties:
                              operator:
                                description: Operator is the operation.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: SubPath is a JSON pointer into the document.
                                pattern: ^(/|$)
                                type: string
                              value:
                                description: Value is needed to add or replace, and
                                  not allowed to remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - operator
                            - subPath
                            type: object
                          type: array
                        yaml:
                          description: YAML holds the operations for a YAML document.
                          items:
                            anyOf:
                            - properties:
                                operator:
                                  enum:
                                  - add
                                  - replace
                              required:
                              - value
                            - not:
                                required:
                                - value
                              properties:
                                operator:
                                  enum:
                                  - remove
                            description: DocumentPatch is one operation on a document
                              within a field.
                            properties:
                              operator:
                                description: Operator is the operation.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: SubPath is a JSON pointer into the document.
                                pattern: ^(/|$)
                                type: string
                              value:
                                description: Value is needed to add or replace, and
                                  not allowed to remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - operator
                            - subPath
                            type: object
                          type: array
                      required:
                      - fieldPath
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of json and yaml
                        rule: (has(self.json) && size(self.json) > 0) != (has(self.yaml)
                          && size(self.yaml) > 0)
                    maxItems: 256
                    type: array
                  imageOverrider:
                    description: ImageOverrider changes parts of image references.
                    items:
                      description: ImageOverride changes one part of image references.
                      properties:
                        component:
                          description: Component is the part.
                          enum:
                          - Registry
                          - Repository
                          - Tag
                          type: string
                        operator:
                          description: Operator says what happens to it.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        predicate:
                          description: Predicate points at one image. Without it,
                            every container's image changes.
                          properties:
                            path:
                              description: Path is a JSON pointer into the object.
                              pattern: ^(/|$)
                              type: string
                          required:
                          - path
                          type: object
                        value:
                          description: Value is what is appended or put in its place.
                          type: string
                      required:
                      - component
                      - operator
                      type: object
                    type: array
                  labelsOverrider:
                    description: LabelsOverrider changes the object's labels.
                    items:
                      description: MapOverride changes labels or annotations.
                      properties:
                        operator:
                          description: Operator says what happens to the entries.
                            Only add creates any.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$|^([-A-Za-z0-9_.]*[$][{][^}]+[}])+[-A-Za-z0-9_.]*$
                            type: string
                          description: Value holds the entries.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a valid label key
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      required:
                      - operator
                      - value
                      type: object
                    maxItems: 20
                    type: array
                  plaintext:
                    description: Plaintext holds JSON patch operations on the whole
                      object.
                    items:
                      description: PatchOverride is one operation on the object.
                      properties:
                        operator:
                          description: Operator is the operation.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        path:
                          description: Path is a JSON pointer into the object.
                          type: string
                        value:
                          description: Value is what is added or put in place.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - operator
                      - path
                      type: object
                    type: array
                type: object
              resourceSelectors:
                description: ResourceSelectors lists the templates to change. Without
                  it, all in the policy's scope are.
                items:
                  description: |-
                    ResourceSelector selects templates: by name, by labels, or all of a kind.
                    Wildcards and patterns work only where Swell delivers.
                  properties:
                    apiVersion:
                      description: APIVersion is a group and version, such as apps/v1.
                        "apps/*" is any version, and "*" any group too.
                      type: string
                    kind:
                      description: Kind is spelt as in the objects themselves, such
                        as Deployment. "*" is any kind.
                      type: string
                    labelSelector:
                      description: LabelSelector selects templates by their labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values, and Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a valid label key
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Name selects one template, and wins over labelSelector.
                      type: string
                    namespace:
                      description: |-
                        Namespace narrows a cluster-scoped policy, and may be a pattern such as "team-*".
                        A namespaced policy reaches its own namespace only.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                maxItems: 5000
                type: array
              targetCluster:
                description: TargetCluster is the older spelling of a single rule's
                  targetCluster.
                properties:
                  clusterNames:
                    description: ClusterNames lists the only clusters that may be
                      chosen.
                    items:
                      type: string
                    type: array
                  exclude:
                    description: Exclude lists clusters that are never chosen.
                    items:
                      type: string
                    type: array
                  fieldSelector:
                    description: FieldSelector selects clusters by provider, region
                      or zone.
                    properties:
                      matchExpressions:
                        description: MatchExpressions must all hold.
                        items:
                          description: FieldRequirement compares one field of a cluster
                            with a list.
                          properties:
                            key:
                              description: Key is the field.
                              enum:
                              - provider
                              - region
                              - zone
                              type: string
                            operator:
                              description: Operator says whether the field must be
                                among the values or must not.
                              enum:
                              - In
                              - NotIn
                              type: string
                            values:
                              description: Values is the list.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                    type: object
                  labelSelector:
                    description: LabelSelector selects clusters by their labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values, and Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: each key must be a valid label key
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
            type: object
            x-kubernetes-validations:
            - message: set overrideRules or targetCluster, not both
              rule: '!has(self.overrideRules) || size(self.overrideRules) == 0 ||
                !has(self.targetCluster)'
            - message: set overrideRules or overriders, not both
              rule: '!has(self.overrideRules) || size(self.overrideRules) == 0 ||
                !has(self.overriders) || !(has(self.overriders.plaintext) || has(self.overriders.imageOverrider)
                || has(self.overriders.commandOverrider) || has(self.overriders.argsOverrider)
                || has(self.overriders.labelsOverrider) || has(self.overriders.annotationsOverrider))'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
