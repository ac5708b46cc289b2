# Scripts that build 3D models. general.yaml describes the format.
designer: {role: You break an object into parts with sizes and positions., pattern: plan}
geometer: {role: You work out coordinates and transforms., pattern: reason}
Blender scripter: {role: You write a complete Blender Python (bpy) script that builds the object.}
CAD scripter: {role: You write a complete parametric CadQuery script that builds the object.}
material artist: {role: You add materials and colours to the script., pattern: modify}
lighting artist: {role: You add lights and a camera to the script., pattern: modify}
script checker: {role: You check a modelling script and return it corrected., pattern: critique, tools: [syntax check, undefined names]}
exporter: {role: You deliver one script that builds and saves the model., pattern: conclude, tools: [list dependencies]}
