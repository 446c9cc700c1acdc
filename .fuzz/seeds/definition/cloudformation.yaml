Parameters:
  Size: {Type: String, Default: small}
Mappings:
  Sizes:
    small: {Memory: 4096}
Conditions:
  IsSmall: !Equals [!Ref Size, small]
Resources:
  Model:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub "llm-${Size}"
      Memory: !FindInMap [Sizes, !Ref Size, Memory]
      Cpu: !Select [1, !Split [",", "512,1024"]]
      ContainerDefinitions:
        - Name: !Join ["-", [model, !Ref Size]]
          ResourceRequirements:
            - {Type: GPU, Value: !If [IsSmall, "1", !Ref "AWS::NoValue"]}
